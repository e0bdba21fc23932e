"""Searches one move deep with a value network, from thousands of positions at once.

python examples/one_ply_search.py [--games 4096] [--worlds 16]

In each game seat 0 tries every legal move in the same determinized worlds, and plays the one after which the champion's
value head likes its chances best. It never looks at the champion's moves. Seat 1 is `heuristic`.
"""

import argparse
import time

import numpy as np

import bonny_agents
from bonny_env import BatchEnv

SEAT = 0


def search(batch, rows, masks, network, worlds, rng):
    """The best action in each of these rows, and the number of positions that were valued."""
    roots = batch.take(rows.repeat(worlds), autoreset=False)
    roots.resample(SEAT, seed=rng.integers(2**63))  # from here on, no real hand or throw is read

    position, action = np.nonzero(masks)
    branches = roots.take((position[:, None] * worlds + np.arange(worlds)).ravel())
    after = branches.step(action.repeat(worlds))

    values = network.values(after.observation)  # in the order of the seat that acts next
    own = values[np.arange(len(values)), (SEAT - after.to_act) % values.shape[1]]
    own = np.where(after.to_act < 0, after.rewards[:, SEAT] > 0, own)
    chances = np.full(masks.shape, -1.0)
    chances[position, action] = own.reshape(-1, worlds).mean(axis=1)
    return chances.argmax(axis=1), len(branches)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=4096)
    parser.add_argument("--worlds", type=int, default=16)
    arguments = parser.parse_args()

    network, rival, rng = bonny_agents.load("champion"), bonny_agents.load("heuristic"), np.random.default_rng(0)
    batch = BatchEnv(arguments.games, seed=0, skip_forced=True, autoreset=False)
    out, wins, valued, start = batch.reset(), 0, 0, time.perf_counter()
    while (out.to_act >= 0).any():
        actions = rival.act(out.observation, out.action_mask, rng)
        if len(rows := np.flatnonzero(out.to_act == SEAT)):
            actions[rows], count = search(batch, rows, out.action_mask[rows], network, arguments.worlds, rng)
            valued += count
        out = batch.step(actions)
        wins += (out.rewards[:, SEAT] > 0).sum()
    seconds = time.perf_counter() - start
    print(f"The search won {wins / len(batch):.1%} of {len(batch):,} games.")
    print(f"It valued {valued:,} positions in {seconds:.0f} s.")


if __name__ == "__main__":
    main()
