"""Stable-Baselines3: a native `VecEnv`, and any model as a `Policy`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bonny_env.adapters import options
from bonny_env.policy import Floats, Mask
from bonny_env.rules import Rules
from bonny_env.seating.single_seat import Opponents, SingleSeatBatch, single_spaces
from bonny_env.support import checks
from bonny_env.support.extras import import_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = import_extra("stable_baselines3.common.vec_env", "sb3").VecEnv

__all__ = ["BonnyVecEnv", "SB3Policy"]


class BonnyVecEnv(VecEnv):
    """`num_envs` of `BonnyEnv`, whose arguments it takes, on one `BatchEnv`. `MaskablePPO` finds its masks."""

    def __init__(
        self,
        num_envs: int,
        rules: Rules | None = None,
        opponents: Opponents = "heuristic-v0",
        seed: int | None = None,
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._table = SingleSeatBatch(num_envs, rules, opponents=opponents, **settings)
        self.rules, self.render_mode = self._table.rules, options.render_mode(render_mode)
        super().__init__(num_envs, *single_spaces())
        self.seed(seed)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents, at once."""
        self._table.set_opponents(opponents)

    def action_masks(self) -> Mask:
        return self._table.masks()

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Takes effect at the next `reset`."""
        self._seed: int | None = checks.seed_or_fresh(seed)
        return [self._seed] * self.num_envs

    def reset(self) -> Floats:
        if self._seed is not None:
            self._table.rng, self._seed = np.random.default_rng(self._seed), None
        return self._table.restart()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Mask, list[dict[str, Any]]]:
        seen, reward, terminated, truncated = self._table.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": flag} for flag in truncated.tolist()]
        for row in np.flatnonzero(ended):
            won = terminated[row] and self._table.batch.game(row).winner == self._table.seats[row]
            infos[row] |= {"terminal_observation": seen[row].copy(), "is_success": bool(won)}
        if ended.any():
            seen = self._table.restart(ended)
        for info, mask in zip(infos, self._table.masks().view(np.int8), strict=True):
            info["action_mask"] = mask
        return seen, reward, ended, infos

    def get_images(self) -> list[NDArray[Any] | None]:
        return [
            options.render(self._table.batch.game(row), int(seat), "rgb_array")
            for row, seat in enumerate(self._table.seats)
        ]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        """The method runs once, for the whole batch."""
        result, rows = getattr(self, method_name)(*method_args, **method_kwargs), list(self._get_indices(indices))
        return list(result[rows]) if method_name == "action_masks" else [result] * len(rows)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(list(self._get_indices(indices)))


class SB3Policy:
    """A model, or its `policy`, that plays its best legal action. With `deterministic=False` it samples.

    Masks apply even to models that know nothing of them, such as PPO, A2C and DQN.
    """

    def __init__(self, model: Any, deterministic: bool = True, name: str | None = None) -> None:
        self.name = name or type(model).__name__
        self._network, self._deterministic = getattr(model, "policy", model), deterministic

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        scores = self._scores(observation, action_mask)
        return np.asarray((scores if self._deterministic else scores + rng.gumbel(size=scores.shape)).argmax(axis=1))

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        scores = self._scores(observation, action_mask)
        return np.asarray(
            np.eye(scores.shape[1])[scores.argmax(axis=1)] if self._deterministic else softmax(scores, axis=1)
        )

    def _scores(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        network = self._network
        with import_extra("torch", "sb3").no_grad():
            inputs, _ = network.obs_to_tensor(observation)
            if hasattr(network, "q_net"):
                scores = network.q_net(inputs)
            elif hasattr(network, "quantile_net"):
                scores = network.quantile_net(inputs).mean(dim=1)
            else:
                scores = network.get_distribution(inputs).distribution.logits
        return np.where(action_mask, scores.double().cpu().numpy(), -np.inf)
