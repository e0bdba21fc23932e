"""Four million steps of random play, in 4,096 games at once."""

import numpy as np

import bonny_agents
from bonny_env import BatchEnv, Rules

rules = Rules(num_players=4)
batch = BatchEnv(4096, rules, seed=0)
policy, rng = bonny_agents.load("random", rules), np.random.default_rng(0)

out = batch.reset()
wins = np.zeros(rules.num_players, int)
for _ in range(1000):
    batch.step(policy.act(out.observation, out.action_mask, rng), out=out)  # `out` is overwritten
    wins += (out.rewards > 0).sum(axis=0)
print("wins by seat:", wins)
