"""The long checks behind the figures in the docs on matches, comparisons and exploitability.

Name the parts to run:

python scripts/check_arena.py [coverage] [gains] [adjusted] [equals] [solver]
                              [three_players] [search_time]
"""

import resource
import sys
import time

import numpy as np

from bonny_agents import compare, exact, load, match
from bonny_agents.arena.luck.judge import load_judge
from bonny_env import Game, Rules, observation
from bonny_env.engine import Positions


def coverage() -> None:
    """4,000 matches of 100 games, each with its own seed."""
    for a, b, rules in (
        ("random", "random", Rules(3, target_coins=4)),
        ("heuristic", "greedy", Rules.dice_only(target_coins=8)),
    ):
        truth = 1 / rules.num_players if a == b else exact.win_rate(a, b, rules)
        pair = load(a, rules), load(b, rules)
        intervals = np.array([match(*pair, rules, 100, seed).interval for seed in range(4000)])
        covered = ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean()
        print(f"{a} against {b}, true rate {truth:.4f}: {covered:.1%} of the intervals hold it", flush=True)


def gains() -> None:
    """The variance between deals, over that with the luck taken out."""
    for rules in map(Rules, (2, 3, 4, 5)):
        for policy, rival in (("champion-v1", "champion-v0"), ("champion-v1", "heuristic"), ("heuristic", "greedy")):
            start, deals = time.process_time(), 1000 if rules.num_players == 2 else 200
            result = match(policy, rival, rules, deals * rules.num_players, adjust=True, keep_outcomes=True)
            gain, cost = (
                result.outcomes.var() / result.adjusted.outcomes.var(),
                (time.process_time() - start) / result.games,
            )
            print(
                f"{rules.num_players} players, {policy} against {rival}: {gain:.1f}x, for {1000 * cost:.0f} ms a game",
                flush=True,
            )


class Nonsense:
    name = "a bad judge"

    def chances(self, games: Positions) -> np.ndarray:
        return np.sin(games.states(games.to_act) @ np.arange(observation.STATE_SIZE) + games.coins.T).T


def adjusted() -> None:
    """1,000 matches of 40 games, in a game whose true rate is known, and whose rules the judge has never seen."""
    rules = Rules.dice_only(target_coins=6)
    truth, pair = exact.win_rate("heuristic", "greedy", rules), (load("heuristic", rules), load("greedy", rules))
    for judge in (load_judge("judge-v0", rules), Nonsense()):
        found = [match(*pair, rules, 40, seed, adjust=judge).adjusted for seed in range(1000)]
        rates, covered = (
            np.array([each.win_rate for each in found]),
            [low <= truth <= high for low, high in (each.interval for each in found)],
        )
        print(
            f"{judge.name}: {np.mean(covered):.1%} of the intervals hold {truth:.4f}; "
            f"the mean is {rates.mean():.4f}, with a standard error of {rates.std() / len(rates) ** 0.5:.4f}",
            flush=True,
        )


def equals() -> None:
    """How often `compare` names a winner between equals, and how long it takes over unequal ones."""
    rules = Rules.dice_only(target_coins=4)
    verdicts = [compare("random", "random", rules, margin=0, max_games=100_000, seed=seed) for seed in range(400)]
    print(f"random against itself, up to 100,000 games: {np.mean([bool(each.better) for each in verdicts]):.1%} wrong")
    games = [compare("champion", "heuristic", seed=seed).games for seed in range(40)]
    print(f"champion against heuristic: a median of {np.median(games):.0f} games, and at most {max(games)}", flush=True)


def solver() -> None:
    for target in (20, 99):
        start = time.perf_counter()
        value = exact.solve(Rules.dice_only(target_coins=target)).win_probability(2, 2)
        print(f"target {target}: the first seat wins {value:.5f}, solved in {time.perf_counter() - start:.1f} s")
    played = match("optimal", "optimal", Rules.dice_only(), 2_000_000).standings[0].win_rate_by_order[0]
    print(f"in a million deals of optimal against itself it wins {played:.5f}")
    for name in ("optimal", "heuristic", "greedy", "random"):
        print(f"exploitability of {name}: {exact.exploitability(name):.3g}", flush=True)


def three_players() -> None:
    """The time and the peak memory of an exact best response to two heuristics, after compiling."""
    for target in (6, 10, 20):
        start = time.perf_counter()
        gain = exact.exploitability("heuristic", Rules.dice_only(num_players=3, target_coins=target))
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"target {target}: it gains {gain:.6f}, found in {seconds:.0f} s and {peak:.0f} MB", flush=True)


def search_time() -> None:
    """Search asked for one move at a time, as at the table. The arena's batches are a little quicker."""
    for players in (2, 4):
        game, search, rng, times = Game(Rules(players), 0), load("search", Rules(players)), np.random.default_rng(0), []
        while game.to_act is not None:
            start = time.perf_counter()
            action = search.act(game.observe(game.to_act)[None], game.action_mask()[None], rng)[0]
            times += [time.perf_counter() - start] * (len(game.legal_actions()) > 1)
            game.step(action)
        print(f"{players} players: search takes {1000 * np.mean(times[1:]):.1f} ms for a choice")


if __name__ == "__main__":
    for part in (coverage, gains, adjusted, equals, solver, three_players, search_time):
        if part.__name__ in sys.argv:
            part()
