"""What one seat knows of a game, and the determinizations that agree with it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.engine import Positions
from bonny_env.history_resampling import MAX_PASSES, CardHistory


class Knowledge:
    def __init__(self, game: Positions, seat: int, past: CardHistory) -> None:
        self._game, self._seat, self.past = game, seat, past

    def worlds(self, seeds: ArrayLike) -> Positions:
        """For each seed, a game that the seat cannot tell from the real one."""
        keys = np.asarray(seeds, np.uint64)
        return self.sampler(int(keys[0]), len(keys))(keys)

    def sampler(self, seed: int, count: int = MAX_PASSES) -> Callable[[ArrayLike], Positions]:
        """`worlds` for several calls, which share the work on the history. Each has about `count` seeds, or more."""
        past = self.past
        passes = past.passes(count, np.random.default_rng([seed, 1])) if past.adds_to_the_view() else None

        def worlds(seeds: ArrayLike) -> Positions:
            keys = np.asarray(seeds, np.uint64)
            games = self._game[np.zeros(len(keys), int)].resample(self._seat, keys)
            if passes is not None:
                games.update(hands=past.sample_hands(passes, len(keys), np.random.default_rng(keys[0])))
            return games

        return worlds

    def deciding_actions(self) -> list[int]:
        """For the seat to act: its actions after which the active seat can force a win in this turn."""
        return self._game.deciding_actions(self.past.known_cards())

    def is_decided(self, action: int | None = None) -> bool:
        """Whether the seat can tell that the active one can force a win in this turn, now or after an action."""
        return self._game.is_decided(self._seat, self.past.known_cards(), action)
