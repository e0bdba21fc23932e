"""Policy-space response oracles (Lanctot et al., 2017) with three players. It needs the extras [train,openspiel].

python examples/psro.py [--rounds 4] [--steps 2000000] [--games 6000] [--out runs/psro]

Each round plays the population's meta-game, solves it, and adds a best response to the resulting mixture.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from open_spiel.python.algorithms.projected_replicator_dynamics import projected_replicator_dynamics

import bonny_agents
import bonny_train
from bonny_env import Rules

RULES = Rules(num_players=3)
#: The solver leaves every policy a little weight. Below this, that is none.
LEAST_WEIGHT = 0.01


def meta_strategy(table):
    """The game is symmetric and the solver starts all seats alike, so they end with one mixture."""
    strategies = projected_replicator_dynamics(
        table.by_seat, prd_iterations=5000, prd_dt=0.2, average_over_last_n_strategies=2500
    )
    weights = np.mean(strategies, axis=0)
    return np.where(weights < LEAST_WEIGHT, 0, weights)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--steps", type=int, default=2_000_000, help="of training, for each best response")
    parser.add_argument("--games", type=int, default=6000, help="for each seating, and five times that for each gain")
    parser.add_argument("--out", type=Path, default=f"runs/psro-{time.strftime('%Y%m%d-%H%M%S')}")
    arguments = parser.parse_args()

    population = {"greedy": "greedy", "heuristic": "heuristic"}
    for number in range(1, arguments.rounds + 1):
        table = bonny_agents.payoffs(population, RULES, arguments.games, seed=number)
        weights = meta_strategy(table)
        mixture = bonny_agents.Mixture(list(zip(population.values(), weights, strict=True)))

        newest = list(population.values())[-1] if number > 1 else None  # to start from
        config = bonny_train.Config(
            rules=RULES, steps=arguments.steps, seed=number, init=newest, out=arguments.out / f"response-{number}"
        )
        found = bonny_train.exploit(mixture, config, games=5 * arguments.games)
        shares = ", ".join(f"{name} {weight:.0%}" for name, weight in zip(population, weights, strict=True) if weight)
        gain, low, high = (f"{100 * share:+.1f}" for share in (found.gain, *found.gain_interval))
        print(f"Round {number}: the response gains {gain} points ({low} to {high}) against {shares}", flush=True)
        population[f"response {number}"] = found.response


if __name__ == "__main__":
    main()
