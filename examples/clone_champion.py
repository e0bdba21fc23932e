"""Clones the champion from a Minari dataset of its games, and rates the clone. Needs [minari] and [train].

python examples/clone_champion.py [--games 4000] [--epochs 4]
"""

import argparse

import minari
import numpy as np
import torch
from torch import nn

import bonny_agents
import bonny_train
from bonny_env import Rules, actions, observation

parser = argparse.ArgumentParser(description="Clone the champion from a dataset.")
parser.add_argument("--games", type=int, default=4000)
parser.add_argument("--epochs", type=int, default=4)
given, rules = parser.parse_args(), Rules()

name = f"bonny/champion-{given.games}-v0"
if name not in minari.list_local_datasets():  # as `bonny dataset champion-v0 --id NAME --observation compact` would
    bonny_agents.write_dataset("champion-v0", name, games=given.games, observation="compact")
episodes = list(minari.load_dataset(name))

# An episode has one more observation, and one more mask, than it has actions.
seen = torch.from_numpy(np.concatenate([each.observations[:-1] for each in episodes]))
masks = torch.from_numpy(np.concatenate([each.infos["action_mask"][:-1] for each in episodes])).bool()
played = torch.from_numpy(np.concatenate([each.actions for each in episodes]))

torch.manual_seed(0)
expand, width = bonny_train.Expand(rules), 256
network = nn.Sequential(
    nn.Linear(observation.SIZE, width),
    nn.ReLU(),
    nn.Linear(width, width),
    nn.ReLU(),
    nn.Linear(width, actions.NUM_ACTIONS),
)
optimizer = torch.optim.Adam(network.parameters())
for epoch in range(given.epochs):
    optimizer.param_groups[0]["lr"] = 0.004 * (1 - epoch / given.epochs)
    agreed = 0
    for rows in torch.randperm(len(played)).split(256):
        logits = network(expand(seen[rows])).masked_fill(~masks[rows], -1e9)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, played[rows]).backward()
        optimizer.step()
        agreed += int((logits.argmax(dim=1) == played[rows]).sum())
    print(f"epoch {epoch + 1}: it agrees with {agreed / len(played):.1%} of {len(played):,} moves")

clone = bonny_agents.load(bonny_train.mlp_file(rules, network))
print(bonny_agents.tournament({"clone": clone, "champion": "champion-v0", "heuristic": "heuristic"}, rules, 30_000))
