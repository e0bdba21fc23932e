"""RLlib: PPO self-play on the PettingZoo env, with one masked module for both seats. See `make .venv-rllib`."""

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from scoreboard import Greedy, Scoreboard
from torch import nn

from bonny_env import actions, bonny_v0, observation


def mlp(outputs):
    return nn.Sequential(
        nn.Linear(observation.SIZE, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
    )


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.actor, self.critic = mlp(actions.NUM_ACTIONS), mlp(1)

    def _forward(self, batch, **_):
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


torch.set_num_threads(1)
ray.init(include_dashboard=False, num_cpus=1)
register_env("bonny", lambda _: PettingZooEnv(bonny_v0.env(skip_forced=True)))
algorithm = (
    PPOConfig()
    .environment("bonny", disable_env_checking=True)  # its check ignores masks
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(module_class=Masked))
    .training(
        train_batch_size_per_learner=2048,
        minibatch_size=256,
        num_epochs=3,
        lr=1e-3,
        gamma=1.0,
        lambda_=0.8,
        entropy_coeff=0.01,
    )
    .debugging(seed=0, log_level="ERROR")
    .build_algo()
)

board = Scoreboard(Greedy(algorithm.get_module("shared").actor), minutes=5)
while True:
    algorithm.train()
    if board.is_done():
        break
algorithm.stop()
