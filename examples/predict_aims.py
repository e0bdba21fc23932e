"""An LSTM learns over series of games among strangers, with a head that predicts where each rival will aim.

python examples/predict_aims.py [--steps 5000000] [--out FOLDER]
"""

import argparse

import torch
from torch import nn

import bonny_agents
import bonny_train
from bonny_env import Rules, actions, history, observation

SEATS, SERIES = 4, 8


class Reader(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.embed = nn.Linear(history.EVENT_SIZE, 32, bias=False)  # without a bias, padding adds nothing
        self.hidden = nn.Linear(observation.SIZE + 32, 128)
        self.memory = nn.LSTMCell(128, width)
        self.hidden_after = nn.Linear(128 + width, 128)
        self.policy = nn.Linear(128, actions.NUM_ACTIONS)
        self.value = nn.Linear(128, SEATS)
        self.aim = nn.Linear(width, SEATS * SEATS)

    def initial_state(self, count: int) -> torch.Tensor:
        return torch.zeros(count, 2, self.memory.hidden_size)

    def forward(self, seen: torch.Tensor, events: torch.Tensor, state: torch.Tensor) -> tuple[tuple, torch.Tensor]:
        hidden, cell = state.unbind(1)
        aim_logits = self.aim(hidden).view(-1, SEATS, SEATS)  # predicted before it reads what the rivals then did
        news = self.embed(events).relu().sum(dim=1) / 4
        now = self.hidden(torch.cat([seen, news], dim=1)).relu()
        hidden, cell = self.memory(now, (hidden, cell))
        features = self.hidden_after(torch.cat([now, hidden], dim=1)).relu()
        outputs = self.policy(features), self.value(features), aim_logits, bombs_in(events)
        return outputs, torch.stack([hidden, cell], dim=1)


def bombs_in(events: torch.Tensor) -> torch.Tensor:
    """(B, bomber, target) counts."""
    flags = dict(zip(history.FEATURES, events.split(list(history.FEATURES.values()), dim=2), strict=True))
    is_bomb = flags["move"][:, :, actions.Kind.BOMB, None]
    return (is_bomb * flags["seat"][:, :, :SEATS]).mT @ flags["target"][:, :, :SEATS]


def loss_with_aims(batch: bonny_train.Minibatch, outputs: tuple) -> tuple[torch.Tensor, dict]:
    loss, metrics = bonny_train.ppo_loss(batch, outputs)
    aim_logits, bombs = (each[:, 1:] for each in outputs[2:])  # those of the rivals
    cross_entropy = -(bombs * aim_logits.log_softmax(dim=2)).sum() / bombs.sum().clamp(min=1)
    return loss + cross_entropy, metrics | {"aim_cross_entropy": cross_entropy}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=5_000_000)
    parser.add_argument("--out")
    flags = parser.parse_args()
    rules, rivals = Rules(SEATS), "train-strangers-v0"
    settings = {"series": SERIES, "opponents": [rivals], "opponent_share": 1, "eval_against": []}
    config = bonny_train.Config(rules=rules, **settings, **vars(flags))
    metrics: list[dict] = []
    torch.manual_seed(0)
    run = bonny_train.train(config, Reader(), lambda progress: metrics.append(progress.metrics), loss=loss_with_aims)
    print(f"The aims' cross-entropy is {metrics[-1]['aim_cross_entropy']:.2f} nats, and a blind guess has 1.10.")
    policy = bonny_train.load_module(run.policy_path, Reader())
    print(bonny_agents.match(policy, rivals, rules, games=flags.steps // 50, series=SERIES))
