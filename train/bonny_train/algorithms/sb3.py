"""Self-play with Stable-Baselines3: MaskablePPO against a pool of its own earlier versions."""

from collections import deque

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import nn

from bonny_agents import PolicyFile
from bonny_agents.policies.loading import from_file
from bonny_env.adapters.sb3 import BonnyVecEnv
from bonny_env.policy import AnyPolicy
from bonny_env.support import Arrays
from bonny_train.networks.mlp import mlp_file
from bonny_train.run.settings.config import Config
from bonny_train.run.settings.config_values import PAST

#: A version joins the pool after this many updates.
UPDATES_PER_VERSION = 2
_METRICS = {
    "policy_gradient_loss": "policy_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "clip_fraction": "clip_fraction",
}


class MaskableSelfPlay:
    """A `Learner` that keeps no checkpoint."""

    def __init__(self, config: Config, opponents: list[AnyPolicy]) -> None:
        self._rules, self._schedules, self._fixed = config.rules, config.schedules, opponents
        self._steps = config.games * config.rollout
        self._pool: deque[AnyPolicy] = deque(maxlen=config.pool_size)
        self._env = BonnyVecEnv(config.games, config.rules, "random-v0", config.seed, threads=config.threads)
        self._model = MaskablePPO(
            "MlpPolicy",
            self._env,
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
        self._model.set_logger(Logger(None, []))
        self._model.learn(0)  # deals the first games

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        if update % UPDATES_PER_VERSION == 0:
            self._pool.append(from_file(self.policy(), self._rules, PAST, temperature=1.0))
            self._env.set_opponents([*self._pool, *self._fixed])
        learning_rate, self._model.ent_coef = self._schedules(done)
        self._model.lr_schedule = lambda _: learning_rate
        self._model.learn(self._steps, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        logged = self._model.logger.name_to_value
        metrics = {ours: logged[f"train/{theirs}"] for theirs, ours in _METRICS.items()}
        return self._steps, metrics | {"entropy": -logged["train/entropy_loss"]}

    def policy(self) -> PolicyFile:
        """The actor alone: SB3's critic values one seat, and a policy file's values are of all."""
        network = self._model.policy
        return mlp_file(self._rules, [*network.mlp_extractor.policy_net, network.action_net])

    def snapshot(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        raise ValueError("algo = 'sb3' cannot be resumed")
