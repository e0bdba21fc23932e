"""What one seat knows of a game, and the determinizations that agree with it."""

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.engine import Positions
from bonny_env.history_resampling import CardHistory
from bonny_env.support.arrays import plain


class Knowledge:
    def __init__(self, game: Positions, seat: int, past: CardHistory) -> None:
        self._game, self._seat, self.past = game, seat, past

    def worlds(self, seeds: ArrayLike) -> Positions:
        """For each seed, a game that the seat cannot tell from the real one."""
        keys = plain(seeds, np.uint64)
        games = self._game[np.zeros(len(keys), int)].resample(self._seat, keys)
        return games.update(hands=self.past.sample_hands(keys)) if self.past.adds_to_the_view() else games

    def deciding_actions(self) -> list[int]:
        """For the seat to act: its actions after which the active seat can force a win in this turn."""
        return self._game.deciding_actions(self.past.known_cards())

    def is_decided(self, action: int | None = None) -> bool:
        """Whether the seat can tell that the active one can force a win in this turn, now or after an action."""
        return self._game.is_decided(self._seat, self.past.known_cards(), action)
