"""What the trainer reaches with its default settings, and its speed beside that of the bare network.

Time is the trainer's own count, which leaves out compiling and matches.

python benchmarks/training.py [PLAYERS ...]
"""

import statistics
import sys
import tempfile

import torch
from timing import machine, rates

from bonny_agents import match
from bonny_env import Rules
from bonny_train import Config, train
from bonny_train.algorithms.ppo.learner import build_network

SEEDS, GAMES, MINUTES = (0, 1, 2), 100_000, 0.4


def trained(rules: Rules, seed: int, learn_share: float) -> tuple[float, float]:
    """Its win rate against `heuristic`, and its decisions a second."""
    with tempfile.TemporaryDirectory() as out:
        run = train(Config(rules=rules, seed=seed, minutes=MINUTES, learn_share=learn_share, eval_against=(), out=out))
    return match(run.policy, "heuristic", rules, GAMES).win_rate, run.steps / run.seconds


def bare_rate(rules: Rules) -> float:
    """Positions a second through the default network, forward and backward, on all cores."""
    network, seen = build_network(Config(rules=rules)), torch.rand(Config().minibatch, 160)

    def forward_and_backward() -> int:
        sum(each.sum() for each in network(seen)).backward()
        return len(seen)

    return rates({"bare": forward_and_backward})["bare"]


def main() -> None:
    print(machine())
    for rules in map(Rules, map(int, sys.argv[1:] or "24")):
        found = [{share: trained(rules, seed, share) for share in (1.0, 0.25)} for seed in SEEDS]
        bare = bare_rate(rules)
        print(f"{rules.num_players} players; the bare network does {bare:,.0f} a second")
        for share in found[0]:
            wins, speeds = zip(*(runs[share] for runs in found), strict=True)
            speed, each = statistics.mean(speeds), ", ".join(f"{rate:.1%}" for rate in wins)
            print(f"  learn_share {share:4} {statistics.mean(wins):.2%} ({each})  {speed:9,.0f}/s  {speed / bare:.0%}")


if __name__ == "__main__":
    main()
