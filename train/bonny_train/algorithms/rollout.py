"""The moves that one update learns from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor

from bonny_agents.policies.recurrent import News
from bonny_env.engine import Array
from bonny_env.policy import Floats

#: In place of a choice's number, or of a winner.
NONE = -1


class Choices(NamedTuple):
    """What the network saw and did, on its device, with a row for each choice."""

    #: Compact.
    observation: Tensor
    action_mask: Tensor
    action: Tensor
    log_probability: Tensor
    #: Of who wins, in the mover's order, from all value heads.
    value_logits: Tensor


class Ledger(NamedTuple):
    """What the games did, on the CPU, as (moves, games). The last move is not played, and only has a value."""

    #: The number of the network's choice, or `NONE` where an opponent moved.
    choice: Array
    to_act: Array
    #: The value head that judges this game.
    head: Array
    winner: Array
    #: Where the move cut the game off, the number of a choice that only values its last position.
    cut_off: Array
    #: Whether a move that wins at once was passed over.
    spurned: Array
    #: (measures, seats, moves, games): how much better than expected each seat threw.
    surprise: Floats

    @classmethod
    def empty(cls, moves: int, games: int, seats: int, measures: int) -> "Ledger":
        def filled(value: int, dtype: type) -> Array:
            return np.full((moves + 1, games), value, dtype)

        return cls(
            choice=filled(NONE, np.int32),
            to_act=filled(0, np.uint8),
            head=filled(0, np.uint8),
            winner=filled(NONE, np.int8),
            cut_off=filled(NONE, np.int32),
            spurned=filled(False, bool),
            surprise=np.zeros((measures, seats, moves + 1, games), np.float32),
        )

    @property
    def ended(self) -> Array:
        return np.asarray((self.winner != NONE) | (self.cut_off != NONE))


@dataclass
class Recollections:
    """For a network with memory, batch by batch: its state before each choice, and the news by choice number."""

    states: list[Floats] = field(default_factory=list)
    news: list[News] = field(default_factory=list)


class Rollout(NamedTuple):
    choices: Choices
    ledger: Ledger
    recollections: Recollections
