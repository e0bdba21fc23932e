"""These envs are "Bonny-v0", in which one learner plays against opponents. `gymnasium.make` and `make_vec` give them.

The vector env, like the one for SB3, steps all its games in one batch. It behaves as `SyncVectorEnv` does over the
single env, with these differences:

- With a list of seeds and deterministic opponents, each game is the one that a single env plays from its seed. One
  number seeds the batch as a whole, which is quicker and gives other games.
- Opponents that play at random share one generator, which is `np_random` unless a list has seeded the games.
- There are no separate envs. `call`, `get_attr` and `set_attr` reach each game's own `seat`, `game`, `action_masks` and
  `render`. They refuse whatever would reset, step or re-seat only some of the games.
- Rewards are float32, and the infos have the masks of all games, even after a reset of only some.
"""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bonny_env.adapters import options as shared
from bonny_env.adapters.single_seat_rows import (
    METADATA,
    OneGame,
    SingleEnvs,
    SingleSeatEnv,
    observation_space,
    observations,
    one_of,
    seed_rows,
)
from bonny_env.batch_rules import RulesOrList
from bonny_env.game import as_action
from bonny_env.rules import Rules
from bonny_env.seating.single_seat import Report, SingleSeatBatch
from bonny_env.support import Array, Floats, Ints, Mask, as_flags, checks

__all__ = ["BonnyEnv", "BonnyVectorEnv"]

Info = dict[str, Any]
#: Gymnasium's `np_random_seed` for a generator that the user has put in place.
_USERS_OWN = -1


class BonnyEnv(OneGame, SingleSeatEnv, gymnasium.Env[Any, Any]):
    """In this Gymnasium env the learner plays one seat, and is asked only when it has a choice.

    Its mask is in `info["action_mask"]` and `action_masks()`. If a game ends before the learner has had a choice, it
    gets one step with only `PASS` legal, which pays the result. A silent redeal would bias its win rate.

    Args:
        rules: These are the `Rules`. Their fields can be given as keywords too.
        render_mode: This is as in `bonny_v0.env`, from the learner's seat.
        opponents: This is any policy, or a list from which one is drawn for each game. The default is "heuristic-v0".
        opponent_weights: Each opponent is drawn in proportion to its weight. By default all are alike.
        seat: The learner sits here. By default its seat is drawn for each game, and `info["seat"]` tells it.
        shaping: This adds `gamma * potential(next) - potential(now)` to each reward. The potential is `shaping` times
            the learner's lead in coins over its richest rival, divided by the target, and 0 once somebody has won.
        gamma: Only shaping uses this. If it is the learner's discount, the best policy stays the same.
        illegal_action: This is as in `bonny_v0.env`. Gymnasium's `check_env` ignores masks, and so needs "default".
        observation: This is "float" or "compact", as in `BatchEnv`.
        history: If above 0, an observation is a dict with "observation" and "history", which has this many of the last
            events. They are flags beside floats, and integers beside the compact form.
        rule_features: If true, `observation.rule_features` of the game follow the floats.
        series: An episode is so many games in a row, with the same seat and rivals. Each pays as it ends, in a step
            that shows the next game, and a forfeit gives up one game alone. `info["game_number"]` counts them from 0,
            and the history runs on.
        max_episode_steps: The episode is truncated after this many of the learner's steps.
    """

    metadata = METADATA

    def __init__(self, rules: Rules | None = None, *, render_mode: str | None = None, **options: Any) -> None:
        if isinstance(rules, list | tuple):
            raise TypeError("a single env has one Rules: a list is for a vector env, from gymnasium.make_vec")
        self._batch, self._row = SingleSeatBatch(1, rules, **options), 0
        #: These are the game's `Rules`.
        self.rules = self._batch.rules[0]
        self.render_mode = render_mode
        self.observation_space, self.action_space = observation_space(self._batch), shared.action_space()
        self._is_made = True

    @property
    def _played_rules(self) -> Rules:
        """For `SB3Policy`. SB3's `set_attr` can leave other `rules` on a wrapper, to no effect."""
        return self._batch.rules[0]

    def set_wrapper_attr(self, name: str, value: object, *, force: bool = True) -> bool:
        """Internal: a setting is refused here, or the outermost wrapper would keep it to no effect."""
        return super().set_wrapper_attr(name, self._checked_assignment(name, value), force=force)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start an episode. With `options={"position": data}` it starts from that position, with a new seed."""
        position = self._start_in(options)
        super().reset(seed=seed)
        self._batch.generators.use(self.np_random, seed is not None or self.np_random_seed == _USERS_OWN)
        self._batch.restart(self._batch.every, [position])
        return self._shown(self._batch.report())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        chosen = as_action(action)
        self._batch.act([action if chosen == -1 else chosen])
        report = self._batch.report()
        seen, info = self._shown(report)
        return seen, report.reward.item(), report.terminated.item(), report.truncated.item(), info

    def _shown(self, report: Report) -> tuple[object, Info]:
        if self.render_mode == "human":
            self.render()
        batch = self._batch
        seen = observations(batch, report.observation)
        seen = one_of(seen, 0) if batch.history else seen[0]
        info = {"action_mask": report.action_mask[0], "seat": batch.seats.item()}
        if batch.series > 1:
            info["game_number"] = batch.game_number.item()
        return seen, info


class BonnyVectorEnv(SingleSeatEnv, VectorEnv[Any, Any, Array]):
    """Steps `num_envs` of `BonnyEnv`, whose arguments it takes, in one batch.

    `rules` may be a list, of which env i plays `rules[i % len(rules)]`. `autoreset_mode` is "next_step", "same_step",
    "disabled" or an `AutoresetMode`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    #: These are the `Rules`, or a tuple of them where a list was given.
    rules: Any
    #: Internal: as in `SyncVectorEnv`, what is handed out is never written again, and all games have one space.
    copy, observation_mode = True, "same"

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesOrList = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._batch = SingleSeatBatch(num_envs, rules, **options)
        self.num_envs, self.rules, self.render_mode = num_envs, self._batch.rules.given, render_mode
        modes = {checks.spelled(word): mode for mode in AutoresetMode for word in (mode.name, mode.value)}
        word = getattr(autoreset_mode, "name", autoreset_mode)
        self.metadata = self.metadata | {
            "autoreset_mode": modes[checks.one_of("autoreset_mode", word, map(str, modes))]
        }
        self.single_observation_space = observation_space(self._batch)
        self.single_action_space = shared.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._is_made = True

    @property
    def autoreset_mode(self) -> AutoresetMode:
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    def action_masks(self) -> Mask:
        """Return the legal actions of all games as (num_envs, 70) flags."""
        return self._batch.masks()

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start new episodes. It takes the options "position" and "reset_mask".

        Seeding some games leaves the others alone. Together with a "reset_mask", one number stands for `seed + index`.
        """
        batch = self._batch
        position, mask = self._start_in(options), checks.entry(options, "reset_mask")
        picked = self._everywhere if mask is None else as_flags(mask, self.num_envs, "reset_mask")
        rows, is_list = picked.nonzero()[0], isinstance(seed, Sequence | np.ndarray)
        if seed is not None and not is_list and picked.all():
            super().reset(seed=checks.seed_or_fresh(seed))
            batch.generators.seed_all(self.np_random)
        elif seed is not None:
            seeds: Any = seed if is_list else [checks.seed_or_fresh(seed) + row for row in range(self.num_envs)]
            seed_rows(batch, seeds, rows)
        elif not batch.generators.own:
            batch.generators.use(self.np_random, self.np_random_seed == _USERS_OWN)
        batch.restart(rows, () if position is None else [position] * len(rows))
        report = batch.report()
        self._show(rows)
        return observations(batch, report.observation), self._info(report, picked)

    def step(self, actions: Any) -> tuple[Any, Floats, Mask, Mask, Info]:
        batch, mode, final = self._batch, self.metadata["autoreset_mode"], {}
        if mode is AutoresetMode.NEXT_STEP:
            due = batch.ended()
            batch.act(actions, skip_ended=True)
            if len(due):
                batch.restart(due)
        else:
            batch.act(actions)
        report = batch.report()
        self._show(batch.every)
        if mode is AutoresetMode.SAME_STEP and len(ended := batch.ended()):
            final = self._final_info(report)
            batch.restart(ended)
            batch.report(ended, into=report)
            self._show(ended)
        info = self._info(report, self._everywhere)
        return observations(batch, report.observation), report.reward, report.terminated, report.truncated, info | final

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Return, for each game, the result of a single env's method or the value of its attribute."""
        rows = range(self.num_envs)
        if callable(self._envs.get(name, [0])[0]):
            return tuple(self._envs.call(name, rows, args, kwargs))
        return tuple(self._envs.get(name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"set_attr needs one value, or one for each of the {self.num_envs} envs")
        self._envs.set(name, enumerate(values))

    @functools.cached_property
    def _envs(self) -> SingleEnvs:
        return SingleEnvs(self)

    @functools.cached_property
    def _everywhere(self) -> Mask:
        return np.ones(self.num_envs, bool)

    def _show(self, rows: Ints) -> None:
        if self.render_mode == "human":
            self._envs.call("render", rows.tolist(), (), {})

    def _info(self, report: Report, picked: Mask) -> Info:
        seats = self._batch.seats.copy()
        info = {"action_mask": report.action_mask, "_action_mask": picked.copy(), "seat": seats, "_seat": picked.copy()}
        if self._batch.series > 1:
            info |= {"game_number": self._batch.game_number.copy(), "_game_number": picked.copy()}
        return info

    def _final_info(self, report: Report) -> Info:
        ended, seen = report.terminated | report.truncated, observations(self._batch, report.observation)
        last = np.full(self.num_envs, None, object)
        for row in ended.nonzero()[0].tolist():
            last[row] = one_of(seen, row)
        info = self._info(report, ended) | {"action_mask": report.action_mask * ended[:, None]}
        for key in info.keys() & {"seat", "game_number"}:
            info[key] *= ended
        return {"final_obs": last, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}
