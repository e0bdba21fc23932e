"""Where an env's randomness comes from."""

import numpy as np

from bonny_env.support import Array


class RowGenerators:
    """One generator for all rows and for the opponents, except that a row which was given a seed has its own."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng()
        self.own: dict[int, np.random.Generator] = {}
        self._is_seeded = False
        self._spare: np.random.Generator | None = None

    def use(self, rng: np.random.Generator, is_seeded: bool) -> None:
        self.rng = rng
        if is_seeded:
            self._is_seeded, self._spare = True, None

    def seed_all(self, rng: np.random.Generator) -> None:
        self.own.clear()
        self.use(rng, is_seeded=True)

    def draw(self, rows: Array, limit: int | Array) -> Array:
        """For each of these rows, a number below `limit`, or below its own entry in it."""
        shared, is_one_limit = self._spare or self.rng, isinstance(limit, int)
        if is_one_limit and limit == 1:  # NumPy would use up no randomness either
            return np.zeros(len(rows), np.int64)
        if not self.own:
            return shared.integers(limit, size=len(rows))
        limits = zip(rows.tolist(), [limit] * len(rows) if is_one_limit else limit, strict=True)  # type: ignore[arg-type]
        return np.array([self.own.get(row, shared).integers(each) for row, each in limits], np.int64)

    def uniform(self, rows: Array) -> Array:
        """For each of these rows, a number from 0 to below 1."""
        shared = self._spare or self.rng
        if not self.own:
            return shared.random(len(rows))
        return np.array([self.own.get(row, shared).random() for row in rows.tolist()])

    def __setstate__(self, state: dict[str, object]) -> None:
        """Without a seed, a copy deals other games than its original. Its opponents finish the present ones alike."""
        vars(self).update(state)
        if not self._is_seeded:
            self._spare = np.random.default_rng()
