"""TorchRL: PPO against `random`, with a masked distribution, on the native vector env. See `make .venv-torchrl`."""

import gymnasium
import torch
from scoreboard import Greedy, Scoreboard
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from bonny_env import actions, observation


class Bonny(EnvBase):
    """TorchRL restarts finished games itself, and the vector env lets it, through `reset_mask`."""

    def __init__(self, games):
        super().__init__(batch_size=[games])
        self.games = gymnasium.make_vec("bonny_env:Bonny-v0", games, opponents="random", autoreset_mode="disabled")
        self.action_spec = Categorical(actions.NUM_ACTIONS, shape=[games])
        self.observation_spec = Composite(
            observation=Unbounded([games, observation.SIZE]),
            mask=Binary(shape=[games, actions.NUM_ACTIONS], dtype=torch.bool),
            shape=[games],
        )

    def _set_seed(self, seed):
        self.games.reset(seed=seed)

    def _reset(self, data=None):
        where = data["_reset"][:, 0].numpy() if data is not None and "_reset" in data else None
        seen, _ = self.games.reset(options={"reset_mask": where})
        return TensorDict({"observation": seen, "mask": self.games.action_masks()}, self.batch_size)

    def _step(self, data):
        seen, reward, terminated, truncated, _ = self.games.step(data["action"].numpy())
        ends = {"reward": reward[:, None], "terminated": terminated[:, None], "done": (terminated | truncated)[:, None]}
        return TensorDict({"observation": seen, "mask": self.games.action_masks(), **ends}, self.batch_size)


torch.set_num_threads(1)
env = Bonny(256)
env.set_seed(0)
network = MLP(observation.SIZE, actions.NUM_ACTIONS, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(observation.SIZE, 1, num_cells=[64, 64]))
advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic)
loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
optimizer = torch.optim.Adam(loss.parameters(), 2e-3)

board, now = Scoreboard(Greedy(network), minutes=5), env.reset()
while True:
    with torch.no_grad():
        steps = []
        for _ in range(32):
            step, now = env.step_and_maybe_reset(actor(now))
            steps.append(step)
        rollout = advantage(torch.stack(steps, dim=1)).reshape(-1)
    for rows in torch.randperm(len(rollout)).split(1024):
        losses = loss(rollout[rows])
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()
    if board.is_done():
        break
