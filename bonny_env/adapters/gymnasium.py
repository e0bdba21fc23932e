"""`Bonny-v0`: one learner against opponents, as a Gymnasium env and as a native vector env."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from bonny_env.adapters import options as shared
from bonny_env.game import Game, as_action
from bonny_env.policy import Floats, Mask
from bonny_env.rules import Rules
from bonny_env.seating.single_seat import Opponents, SingleSeatBatch, single_spaces

__all__ = ["BonnyEnv", "BonnyVectorEnv"]

Info = dict[str, Any]


class BonnyEnv(gymnasium.Env[Floats, Any]):
    """The learner is asked only when it has a choice. Its mask is in `info["action_mask"]` and `action_masks()`.

    If a game ends before the learner has had a choice, it gets one step with only `PASS` legal, which
    pays the result: a silent redeal would bias win rates.

    Args:
        rules: a `Rules`. Its fields can be given as keywords too.
        render_mode: as in `bonny_v0`, from the learner's seat.
        opponents: a name, a file, a `Policy`, or a list of them, from which one is drawn for each game.
        seat: the learner's. By default it is drawn for each game.
        shaping: adds `gamma * potential(next) - potential(now)` to each reward, where the potential is this
            times the learner's coin lead over the target, and 0 once somebody has won.
        gamma: the learner's discount. Only shaping uses it.
        illegal_action: "raise", "forfeit" or "default", as in `bonny_v0`.
    """

    metadata = {"render_modes": shared.RENDER_MODES, "render_fps": shared.RENDER_FPS}  # noqa: RUF012

    def __init__(self, rules: Rules | None = None, *, render_mode: str | None = None, **options: Any) -> None:
        self._table = SingleSeatBatch(1, rules, **options)
        self.rules, self.render_mode = self._table.rules, shared.render_mode(render_mode)
        self.observation_space, self.action_space = single_spaces()

    @property
    def game(self) -> Game:
        """A copy of the game, with every hand open."""
        return self._table.batch.game(0)

    @property
    def seat(self) -> int:
        """The learner's, in this game."""
        return int(self._table.seats[0])

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents, at once."""
        self._table.set_opponents(opponents)

    def action_masks(self) -> Mask:
        return np.asarray(self._table.masks()[0])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """`options={"position": data}` starts from a position, with new luck."""
        super().reset(seed=seed)
        self._table.rng = self.np_random
        return self._table.restart(position=(options or {}).get("position"))[0], self._info()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        chosen = as_action(action)
        seen, reward, terminated, truncated = self._table.step([action if chosen == -1 else chosen])
        return seen[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), self._info()

    def render(self) -> Any:
        return shared.render(self.game, self.seat, self.render_mode)

    def _info(self) -> Info:
        if self.render_mode == "human":
            self.render()
        return {"action_mask": self.action_masks().view(np.int8), "seat": self.seat}


class BonnyVectorEnv(VectorEnv[Floats, Any, NDArray[Any]]):
    """`num_envs` of `BonnyEnv`, whose arguments it takes, on one `BatchEnv`.

    `autoreset_mode` is next step, same step or disabled, as an `AutoresetMode` or its value.
    """

    metadata = BonnyEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._table = SingleSeatBatch(num_envs, rules, **options)
        self.num_envs, self.rules, self.render_mode = num_envs, self._table.rules, shared.render_mode(render_mode)
        if isinstance(autoreset_mode, str):
            autoreset_mode = autoreset_mode.title().replace("_", "") if autoreset_mode.islower() else autoreset_mode
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = single_spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._due = np.zeros(num_envs, bool)  # games that the next step restarts

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents, at once."""
        self._table.set_opponents(opponents)

    def action_masks(self) -> Mask:
        return self._table.masks()

    def reset(self, *, seed: int | Sequence[int] | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Takes the options "position" and "reset_mask"."""
        is_list = isinstance(seed, Sequence | np.ndarray)
        super().reset(seed=int(np.random.default_rng(seed).integers(2**63)) if is_list else seed)  # type: ignore[arg-type]
        self._table.rng = self.np_random
        where = (options or {}).get("reset_mask")
        seen = self._table.restart(where, (options or {}).get("position"))
        self._due[slice(None) if where is None else where] = False
        return seen, self._info()

    def step(self, actions: Any) -> tuple[Floats, Floats, Mask, Mask, Info]:
        seen, reward, terminated, truncated = self._table.step(actions, ~self._due)
        ended, mode, final = terminated | truncated, self.metadata["autoreset_mode"], {}
        if mode == AutoresetMode.SAME_STEP and ended.any():
            last = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended):
                last[row] = seen[row]
            final = {
                "final_obs": last,
                "_final_obs": ended,
                "final_info": self._info(ended),
                "_final_info": ended.copy(),
            }
            seen = self._table.restart(ended)
        elif mode == AutoresetMode.NEXT_STEP:
            if self._due.any():
                seen = self._table.restart(self._due)
            self._due = ended
        return seen, reward, terminated, truncated, self._info() | final

    def render(self) -> tuple[Any, ...]:
        games = map(self._table.batch.game, range(self.num_envs))
        return tuple(
            shared.render(game, int(seat), self.render_mode)
            for game, seat in zip(games, self._table.seats, strict=True)
        )

    def _info(self, rows: Mask | None = None) -> Info:
        rows = np.ones(self.num_envs, bool) if rows is None else rows
        info = {"action_mask": self._table.masks().view(np.int8), "seat": self._table.seats.copy()}
        return info | {f"_{key}": rows.copy() for key in info}
