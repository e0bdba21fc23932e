"""The moves that one update learns from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_env import Decisions, SelfPlayEnv, StepResult
from bonny_env.odds.dice_values import MEASURES
from bonny_env.support import Array, Mask

#: In place of a decision's number, or of a winner.
NONE = -1


class RolloutBuffer:
    """What the games did, as arrays of (moves + 1, games). The last move is not played, and only has a value.

    Decisions are numbered in the order in which they are added.
    """

    def __init__(self, moves: int, games: int, seats: int, with_luck: bool) -> None:
        shape, self.seats = (moves + 1, games), seats
        #: The number of the learner's decision, or `NONE` where it had none.
        self.decision = np.full(shape, NONE, np.int32)
        self.winner = np.full(shape, NONE, np.int8)
        #: Where the move truncated the game, the number of a decision that only values its last position.
        self.final = np.full(shape, NONE, np.int32)
        self.series_ended = np.zeros(shape, bool)
        #: Whether a move that wins at once was passed over.
        self.missed_win = np.zeros(shape, bool)
        #: (measures, seats, moves + 1, games): how much better than expected each seat threw.
        self.luck = np.zeros((MEASURES * with_luck, seats, *shape), np.float32)
        #: Batch by batch: what the learner keeps of its decisions, who took them, and against which opponent.
        self.samples: list[Any] = []
        self._seats: list[Array] = []
        self._opponents: list[Array] = []
        self._rules_indices: list[Any] = []
        self._game_numbers: list[Any] = []
        self._count = 0

    def add_decisions(self, move: int, decisions: Decisions, samples: object) -> None:
        self.decision[move, decisions.game] = self._numbered(decisions, samples)

    def add_final(self, move: int, final: Decisions, samples: object) -> None:
        self.final[move, final.game] = self._numbered(final, samples)

    def add_result(self, move: int, result: StepResult) -> None:
        self.winner[move, result.terminated] = result.rewards[result.terminated].argmax(axis=1)
        self.series_ended[move] = result.series_ended
        if result.luck is not None:
            self.luck[:, :, move] = result.luck.T

    def mark_missed_wins(self, move: int, decisions: Decisions, actions: Array, winning_actions: Mask) -> None:
        could_win = np.flatnonzero(winning_actions) // winning_actions.shape[1]
        self.missed_win[move, decisions.game[could_win]] = ~winning_actions[could_win, actions[could_win]]

    @property
    def seat(self) -> Array:
        """By decision."""
        return np.concatenate(self._seats)

    @property
    def opponent(self) -> Array:
        """By decision: the index of its game's opponent, or -1 in self-play."""
        return np.concatenate(self._opponents)

    @property
    def rules_index(self) -> Array | None:
        """By decision, if the env has a list of rules."""
        return None if self._rules_indices[0] is None else np.concatenate(self._rules_indices)

    @property
    def game_number(self) -> Array:
        """By decision, that of its game within the series."""
        return np.concatenate(self._game_numbers)

    @property
    def ended(self) -> Array:
        return np.asarray((self.winner != NONE) | (self.final != NONE))

    def _numbered(self, decisions: Decisions, samples: object) -> Array:
        self.samples.append(samples)
        self._seats.append(decisions.seat)
        self._opponents.append(decisions.opponent)
        self._rules_indices.append(decisions.rules_index)
        self._game_numbers.append(decisions.game_number)
        self._count += len(decisions.game)
        return np.arange(self._count - len(decisions.game), self._count)


def restored(env: SelfPlayEnv, arrays: Mapping[str, Array], *unstored: str) -> Decisions:
    """Restore an env from a checkpoint. Those up to version 0.2 lack some arrays, which then stay as they are."""
    fresh = env.snapshot()
    return env.restore({name: fresh[name] for name in ("generator", "opponent_share", *unstored)} | dict(arrays))
