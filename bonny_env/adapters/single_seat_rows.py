"""What the Gymnasium and SB3 envs share. Both frameworks think of a vector env as so many single ones."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from bonny_env.adapters import options
from bonny_env.game import Game
from bonny_env.observation import RULES_SIZE, SIZE
from bonny_env.seating.opponents import Opponents
from bonny_env.seating.single_seat import SingleSeatBatch
from bonny_env.support import Array, Json, Mask, checks

METADATA: dict[str, Any] = {"render_modes": options.RENDER_MODES, "render_fps": options.RENDER_FPS}


def observation_space(batch: SingleSeatBatch) -> spaces.Space[Any]:
    view = spaces.Box(0, 1, (SIZE + RULES_SIZE,), np.float32) if batch.shows_rules else options.view_space(batch.form)
    if not batch.history:
        return view
    return spaces.Dict(observation=view, history=options.history_space(batch.history, batch.form))


def observations(batch: SingleSeatBatch, views: Array) -> Any:
    """A report's, as the space has them."""
    if batch.shows_rules:
        views = np.concatenate([views, batch.rules.features_in(batch.every)], axis=1)
    return {"history": batch.histories(), "observation": views} if batch.history else views


def one_of(seen: Any, row: int) -> Any:
    """A copy of one game's observation."""
    return {key: each[row].copy() for key, each in seen.items()} if isinstance(seen, dict) else seen[row].copy()


def own_generators(seeds: Sequence[object], count: int, rows: Iterable[int]) -> dict[int, np.random.Generator]:
    """For each of these rows that has a seed, the generator that a single env would make from it."""
    if len(seeds) != count:
        raise ValueError(f"a list of seeds needs one for each of the {count} envs, and not {len(seeds)}")
    return {row: np.random.default_rng(checks.seed_or_fresh(seeds[row])) for row in rows if seeds[row] is not None}


def seed_rows(batch: SingleSeatBatch, seeds: Sequence[Any], rows: Array) -> None:
    """Other rows keep their generators. The opponents' shared generator is seeded only if every row is."""
    generators = own_generators(seeds, len(batch.every), rows.tolist())
    if len(generators) == len(batch.every):
        batch.generators.seed_all(np.random.default_rng([len(seeds), *map(int, seeds)]))
    batch.generators.own |= generators


class SingleSeatEnv(options.RenderingEnv):
    """An env in which one learner meets opponents."""

    _batch: SingleSeatBatch

    @property
    def series(self) -> int:
        """An episode has so many games."""
        return self._batch.series

    def set_opponents(self, opponents: Opponents, weights: Sequence[float] | None = None) -> None:
        """Replace the opponents at once, in games under way too. `weights` say how often each is drawn."""
        self._batch.set_opponents(opponents, weights)


class OneGame:
    """What a single env has beyond Gymnasium's API, and so has each game of a vector env."""

    _batch: SingleSeatBatch
    _row: int
    render_mode: str | None

    @property
    def game(self) -> Game:
        """This is a copy of the game, with every hand open."""
        return self._batch.game(self._row)

    @property
    def seat(self) -> int:
        """The learner has this seat in the present game."""
        return int(self._batch.seats[self._row])

    def action_masks(self) -> Mask:
        """Return the learner's legal actions as 70 flags."""
        return np.asarray(self._batch.masks()[self._row])

    def render(self) -> Any:
        return options.render(self.game, self.seat, self.render_mode)


class Row(OneGame):
    """One game of a vector env, with the attributes that a single env has."""

    #: What a vector env does for all its games together.
    SHARED = ("reset", "step", "close", "set_opponents", "np_random", "np_random_seed")
    spec = None

    def __init__(self, env: SingleSeatEnv, row: int) -> None:
        self._env, self._batch, self._row = env, env._batch, row

    def render(self) -> Any:
        """In its own mode if it was given one, and else in the vector env's."""
        return options.render(self.game, self.seat, vars(self).get("render_mode", self._env.render_mode))

    @property
    def observation_space(self) -> spaces.Space[Any]:
        return observation_space(self._batch)

    @property
    def action_space(self) -> spaces.Space[np.int64]:
        return options.action_space()

    @property
    def rules(self) -> Any:
        return self._batch.rules[self._row]

    @property
    def metadata(self) -> Json:
        return dict(METADATA)


class SingleEnvs:
    """A vector env's games, one by one. Each is made when it is first needed."""

    def __init__(self, env: SingleSeatEnv) -> None:
        self._env, self._batch = env, env._batch
        self._made: dict[int, Row] = {}

    def __getitem__(self, index: int) -> Row:
        row = range(len(self._batch.every))[index]
        if row not in self._made:
            self._made[row] = Row(self._env, row)
        return self._made[row]

    def get(self, name: str, rows: Iterable[int]) -> list[Any]:
        """What a row does not have itself is the vector env's."""
        return [
            getattr(self[row] if hasattr(Row, name) or name in vars(self[row]) else self._env, name) for row in rows
        ]

    def set(self, name: str, values: Iterable[tuple[int, object]]) -> None:
        checked = [(row, self._env._checked_assignment(name, value)) for row, value in values]
        if hasattr(Row, name) or name in Row.SHARED:
            raise AttributeError(f"{name} cannot be set on the games of a native vector env, which share one batch")
        for row, value in checked:
            setattr(self[row], name, value)

    def call(
        self, name: str, rows: Sequence[int], arguments: Sequence[object], keywords: dict[str, object]
    ) -> list[Any]:
        if name == "action_masks":
            return list(self._batch.masks(*arguments, **keywords)[list(rows)])
        if hasattr(Row, name) or not hasattr(self._env, name):
            return [method(*arguments, **keywords) for method in self.get(name, rows)]
        if name in ("reset", "step") or len(set(rows)) < len(self._batch.every):
            raise NotImplementedError(f"{name} acts on all games of a native vector env at once: call it on the env")
        return [getattr(self._env, name)(*arguments, **keywords)] * len(rows)
