"""These classes give Stable-Baselines3 a native `VecEnv`, and rate its models. They need the [sb3] extra."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from bonny_env.adapters import options
from bonny_env.adapters.single_seat_rows import (
    METADATA,
    SingleEnvs,
    SingleSeatEnv,
    observation_space,
    observations,
    one_of,
    own_generators,
    seed_rows,
)
from bonny_env.batch_rules import RulesOrList
from bonny_env.seating.opponents import Opponents
from bonny_env.seating.single_seat import Report, SingleSeatBatch
from bonny_env.support import Array, Floats, Ints, Mask, checks, needs_extra

with needs_extra("sb3"):
    from stable_baselines3.common.vec_env import VecEnv

    from bonny_env.adapters.sb3_policy import SB3Policy

__all__ = ["BonnyVecEnv", "SB3Policy"]


class BonnyVecEnv(SingleSeatEnv, VecEnv):
    """Steps `num_envs` of `BonnyEnv`, whose arguments it takes, in one batch. `MaskablePPO` finds its masks.

    It differs from `DummyVecEnv` as `bonny_env.adapters.gymnasium` describes. `rules` may be a list, of which env i
    plays `rules[i % len(rules)]`. An info's "action_mask" always goes with the observation that is returned. A finished
    episode has "is_success", which in a series is the share of the games won.
    """

    def __init__(
        self,
        num_envs: int,
        rules: RulesOrList = None,
        opponents: Opponents = "heuristic-v0",
        seed: int | None = None,
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._batch = SingleSeatBatch(num_envs, rules, opponents=opponents, **settings)
        #: These are the `Rules`, or a tuple of them where a list was given.
        self.rules = self._batch.rules.given
        self.render_mode = render_mode
        super().__init__(num_envs, observation_space(self._batch), options.action_space())
        self.metadata = dict(METADATA)
        self._seed: int | list[int | None] | None = None if seed is None else checks.seed_or_fresh(seed)
        self._is_made = True

    def action_masks(self) -> Mask:
        """Return the legal actions of all games as (num_envs, 70) flags."""
        return self._batch.masks()

    def seed(self, seed: int | Sequence[int | None] | None = None) -> list[int | None]:
        """Set the seed for the next `reset`.

        With a list, each game is the one that a single env deals from its seed. One number seeds the batch as a whole,
        which is quicker, and is reported as SB3 reports it: `seed + index`.
        """
        if isinstance(seed, Sequence | np.ndarray):
            own_generators(seed, self.num_envs, range(self.num_envs))  # a mistake shows now
            self._seed = list(seed)
            return list(seed)
        self._seed = first = checks.whole_number("seed", super().seed(seed)[0], 0, checks.MAX_SEED)
        return [first + row for row in range(self.num_envs)]

    def reset(self) -> Any:
        batch = self._batch
        if len(self._options) != self.num_envs:
            raise ValueError(f"set_options needs a dict, or one for each of the {self.num_envs} envs")
        starts = [self._start_in(each) for each in self._options]
        if isinstance(self._seed, list):
            seed_rows(batch, self._seed, batch.every)
        elif self._seed is not None:
            batch.generators.seed_all(np.random.default_rng(self._seed))
        batch.restart(batch.every, starts)
        self._seed = None
        self._reset_options()
        report = batch.report()
        self._note_resets(batch.every, report)
        return observations(batch, report.observation)

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Any, Floats, Mask, list[dict[str, Any]]]:
        batch = self._batch
        batch.act(self.actions)
        report, ended = batch.report(), batch.ended()
        self._show(batch.every)
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "seat": seat, "TimeLimit.truncated": False}
            for mask, seat in zip(report.action_mask, batch.seats.tolist(), strict=True)
        ]
        if batch.series > 1:
            for info, number in zip(infos, batch.game_number.tolist(), strict=True):
                info["game_number"] = number
        if len(ended):
            last = observations(batch, report.observation)
            for row in (report.truncated & ~report.terminated).nonzero()[0].tolist():
                infos[row]["TimeLimit.truncated"] = True
            for row, success in zip(ended.tolist(), batch.success(ended).tolist(), strict=True):
                infos[row] |= {"terminal_observation": one_of(last, row), "is_success": success}
            batch.restart(ended)
            self._note_resets(ended, batch.report(ended, into=report))
        return observations(batch, report.observation), report.reward, report.terminated | report.truncated, infos

    def get_images(self) -> list[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(f'get_images is meant for render_mode "rgb_array", not {self.render_mode!r}', stacklevel=2)
        return [
            options.render(self._batch.game(row), seat, "rgb_array")
            for row, seat in enumerate(self._batch.seats.tolist())
        ]

    def close(self) -> None:
        """There is nothing to release."""

    def has_attr(self, attr_name: str) -> bool:
        """Internal: `MaskablePPO` asks for every rollout, and all games have the same methods."""
        return hasattr(self, attr_name) or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._envs.get(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._envs.set(attr_name, ((row, value) for row in self._get_indices(indices)))
        if indices is None:
            setattr(self, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        return self._envs.call(method_name, list(self._get_indices(indices)), method_args, method_kwargs)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(list(self._get_indices(indices)))

    @functools.cached_property
    def _envs(self) -> SingleEnvs:
        return SingleEnvs(self)

    def _note_resets(self, rows: Ints, report: Report) -> None:
        for row, mask, seat in zip(
            rows.tolist(), report.action_mask[rows], self._batch.seats[rows].tolist(), strict=True
        ):
            self.reset_infos[row] = {"action_mask": mask, "seat": seat} | (
                {"game_number": 0} if self.series > 1 else {}
            )
        self._show(rows)

    def _show(self, rows: Ints) -> None:
        if self.render_mode == "human":
            self.env_method("render", indices=rows.tolist())
