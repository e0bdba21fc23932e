"""The moves that one update learns from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.policies.recurrent import News
from bonny_env import actions, observation
from bonny_env.policy import Floats


@dataclass
class Rollout:
    """Arrays of (moves, games, ...). The last move is not played: it only has a value to bootstrap from."""

    observation: Floats
    action_mask: NDArray[np.bool_]
    to_act: NDArray[np.int64]
    #: Whether the network was to act, and not an opponent.
    is_learner: NDArray[np.bool_]
    action: NDArray[np.int64]
    log_probability: Floats
    #: The value head that judges this game.
    head: NDArray[np.int64]
    #: Each seat's chance to win, by seat, as the network last saw it.
    value: Floats
    #: (measures, seats): what the move's throws did to those chances. It has no measures without `dice_odds`.
    luck: Floats
    #: Whether the move ended the game, and if so, each seat's share of the win.
    ended: NDArray[np.bool_]
    outcome: Floats
    #: For a network with memory: its state before the move, and for each move the news, by game.
    state: Floats
    news: list[News] = field(default_factory=list)

    @classmethod
    def empty(cls, moves: int, games: int, seats: int, measures: int, memory: int = 0) -> "Rollout":
        def array(dtype: Any, *shape: int) -> NDArray[Any]:
            return np.zeros((moves + 1, games, *shape), dtype)

        return cls(
            observation=array(np.float32, observation.SIZE),
            action_mask=array(bool, actions.NUM_ACTIONS),
            to_act=array(np.int64),
            is_learner=array(bool),
            action=array(np.int64),
            log_probability=array(np.float32),
            head=array(np.int64),
            value=array(np.float32, seats),
            luck=array(np.float32, measures, seats),
            ended=array(bool),
            outcome=array(np.float32, seats),
            state=array(np.float32, memory),
        )
