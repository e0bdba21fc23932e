"""Tianshou: PPO against `random`, with a masked actor. See `make .venv-tianshou`."""

import gymnasium
import torch
from scoreboard import Greedy, Scoreboard
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import MLP
from tianshou.utils.torch_utils import policy_within_training_step

from bonny_env import actions, observation


class MaskedActor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.logits = MLP(input_dim=observation.SIZE, output_dim=actions.NUM_ACTIONS, hidden_sizes=[64, 64])

    def forward(self, obs, state=None, info=None):
        return self.logits(obs["obs"]).masked_fill(torch.as_tensor(obs["mask"]) == 0, -1e9), state


class Critic(MLP):
    def forward(self, obs):
        return super().forward(obs["obs"])


def make_env():
    """The mask goes into the observation: a stored step's info belongs to the position after it."""
    env = gymnasium.make("bonny_env:Bonny-v0", opponents="random")
    space = gymnasium.spaces.Dict(obs=env.observation_space, mask=gymnasium.spaces.MultiBinary(actions.NUM_ACTIONS))
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"obs": seen, "mask": env.unwrapped.action_masks()}, space
    )


torch.set_num_threads(1)
torch.manual_seed(0)
envs, actor = DummyVectorEnv([make_env] * 32), MaskedActor()
envs.seed(0)
policy = ProbabilisticActorPolicy(
    actor=actor,
    dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
    action_space=envs.action_space[0],
    action_scaling=False,
)
critic = Critic(input_dim=observation.SIZE, output_dim=1, hidden_sizes=[64, 64])
ppo = PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0, gae_lambda=0.8)
collector = Collector(ppo, envs, VectorReplayBuffer(2048, 32))
collector.reset()

board = Scoreboard(Greedy(actor.logits), minutes=5)
while True:
    with policy_within_training_step(policy):
        collector.collect(n_step=2048)
        ppo.update(collector.buffer, batch_size=256, repeat=3)
    collector.reset_buffer(keep_statistics=True)
    if board.is_done():
        break
