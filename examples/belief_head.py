"""A further head learns what the rival holds, from the true hands, and is compared with the deck's odds.

python examples/belief_head.py [--steps 3000000]
"""

import argparse

import numpy as np
import torch
from torch import nn

import bonny_train
from bonny_env import Rules, SelfPlayEnv, observation

COPIES = torch.tensor(list(Rules().deck.values()))


class Believer(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(160, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.policy, self.value, self.belief = nn.Linear(128, 70), nn.Linear(128, 2), nn.Linear(128, 7)

    def forward(self, seen):
        features = self.hidden(seen)
        return self.policy(features), self.value(features), self.belief(features)


def surprise(logits, hands):
    """The cross-entropy of the kind of a card in the next seat's hand, in nats for each card."""
    return -(hands[:, 1] * logits.log_softmax(dim=1)).sum() / hands[:, 1].sum().clamp(min=1)


def belief_loss(batch, outputs):
    loss, metrics = bonny_train.ppo_loss(batch, outputs)
    belief = surprise(outputs[2], batch.hands)
    return loss + batch.config.extra["belief_weight"] * belief, metrics | {"belief_loss": belief}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--out")
    config = bonny_train.Config(keep_hands=True, extra={"belief_weight": 1.0}, **vars(parser.parse_args()))
    torch.manual_seed(config.seed)
    print(run := bonny_train.train(config, network=(network := Believer()), loss=belief_loss))
    if run.interrupted:
        raise SystemExit(130)

    env, rng = SelfPlayEnv(8192, seed=1, observation="compact"), np.random.default_rng(1)  # fresh games
    now = env.reset()
    for _ in range(200):
        now, _ = env.step(env.ask(run.policy, rng))
    view, hands = observation.fields(now.observation), torch.tensor(env.hands()).float()
    unseen = COPIES - hands[:, 0] - torch.tensor(view["discard"].copy())
    odds = surprise((unseen + 1e-9).log(), hands)
    learned = surprise(network(torch.tensor(observation.expand(now.observation)))[2].detach(), hands)
    print(f"Nats for each of the rival's cards: {learned:.3f} by the belief head, and {odds:.3f} by the deck's odds.")
