"""Self-play with Stable-Baselines3: MaskablePPO against a pool of its own earlier versions."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import nn

from bonny_agents import PolicyFile
from bonny_agents.policies.network import from_file
from bonny_env import Policy
from bonny_env.adapters.sb3 import BonnyVecEnv
from bonny_train.run.cast import Cast
from bonny_train.run.config import PAST, Config, schedules
from bonny_train.run.folder import RunFolder
from bonny_train.run.monitor import Callback, Monitor

#: A version joins the pool after this many updates.
UPDATES_PER_VERSION = 2
_METRICS = {
    "policy_gradient_loss": "policy_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "clip_fraction": "clip_fraction",
}


def run(
    config: Config, folder: RunFolder, cast: Cast, callback: Callback | None, is_interrupted: Callable[[], bool]
) -> None:
    env = BonnyVecEnv(config.games, config.rules, "random-v0", config.seed, threads=config.threads)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=config.rollout,
        batch_size=config.minibatch,
        n_epochs=config.epochs,
        gamma=1.0,
        gae_lambda=config.td_lambda,
        clip_range=config.clip,
        policy_kwargs={"net_arch": list(config.hidden), "activation_fn": nn.ReLU},
        seed=config.seed % 2**32,
        device=config.device,
    )
    monitor = Monitor(config, folder, cast.rivals)
    try:
        between_updates = _SelfPlay(config, folder, env, cast.opponents, monitor, callback, is_interrupted)
        model.learn(2**62, between_updates, log_interval=None)  # type: ignore[arg-type]
    finally:
        monitor.close()


def to_file(model: Any, config: Config) -> PolicyFile:
    """The actor alone: SB3's critic values one seat, and a policy file's values are of all."""
    hidden = [layer for layer in model.policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    layers = {f"hidden.{index}": layer for index, layer in enumerate(hidden)} | {"policy": model.policy.action_net}
    weights = {
        f"{name}.{part}": tensor.cpu().numpy().copy()
        for name, layer in layers.items()
        for part, tensor in layer.state_dict().items()
    }
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise FloatingPointError("training broke down: the weights are NaN or infinite; try a lower learning_rate")
    origin = {"algo": "sb3", "seed": config.seed, "steps": model.num_timesteps}
    return PolicyFile(
        config.rules, {"kind": "mlp", "hidden": list(config.hidden), "activation": "relu"}, weights, origin
    )


class _SelfPlay(BaseCallback):
    """Between updates: renews the pool, follows the schedules, reports and saves."""

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        env: BonnyVecEnv,
        fixed: list[Policy],
        monitor: Monitor,
        callback: Callback | None,
        is_interrupted: Callable[[], bool],
    ) -> None:
        super().__init__()
        self._config, self._folder, self._env, self._fixed = config, folder, env, fixed
        self._monitor, self._callback, self._is_interrupted = monitor, callback, is_interrupted
        self._pool: deque[Policy] = deque(maxlen=config.pool_size)
        self._updates, self._seconds, self._saved_at, self._since = 0, 0.0, 0.0, 0.0
        self._stop = False

    def _on_rollout_start(self) -> None:
        config, model, stored = self._config, self.model, to_file(self.model, self._config)
        if self._updates:
            self._report(stored, time.perf_counter() - self._since)
        if self._updates % UPDATES_PER_VERSION == 0:
            self._pool.append(from_file(stored, config.rules, PAST, temperature=1.0))
            self._env.set_opponents([*self._pool, *self._fixed])
        learning_rate, entropy_weight = schedules(config, config.progress(model.num_timesteps, self._seconds))
        model.lr_schedule = lambda _: learning_rate
        model.ent_coef = entropy_weight  # type: ignore[attr-defined]
        self._updates += 1
        self._since = time.perf_counter()

    def _report(self, stored: PolicyFile, seconds: float) -> None:
        config, logged = self._config, self.logger.name_to_value
        self._seconds += seconds
        metrics = {ours: float(logged[f"train/{theirs}"]) for theirs, ours in _METRICS.items()}
        metrics |= {
            "entropy": -float(logged["train/entropy_loss"]),
            "steps_per_second": config.games * config.rollout / seconds,
        }
        progress = self._monitor.note(
            self.model.num_timesteps, self._seconds, metrics, from_file(stored, config.rules, "network")
        )
        self._stop = (
            (self._callback is not None and self._callback(progress) is False)
            or self._is_interrupted()
            or progress.done >= 1
        )
        if self._stop or self._seconds - self._saved_at >= config.checkpoint_seconds:
            stored.save(self._folder.policy)
            self._saved_at = self._seconds

    def _on_step(self) -> bool:
        return not self._stop
