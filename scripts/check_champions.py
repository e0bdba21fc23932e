"""Measures the champions, as docs/policies.md reports them.

python scripts/check_champions.py rates [PLAYERS ...]
python scripts/check_champions.py habits [PLAYERS ...]
python scripts/check_champions.py responses [PLAYERS ...]     # half an hour of one core for each
python scripts/check_champions.py control [PLAYERS ...]       # a third of that
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from bonny_agents import load, match
from bonny_agents.arena.results import as_percent
from bonny_env import BatchEnv, Rules, actions
from bonny_train import Config, Exploitation, exploit, train

ROOT = Path(__file__).parents[1]
GAMES = 100_000
LEARNING_RATES = (0.0005, 0.002, 0.006)


def rates(rules: Rules) -> None:
    for rival in ("champion-v0", "heuristic", "random", "test-network-v0"):
        result = match("champion-v1", rival, rules, GAMES)
        print(rules.num_players, "against", rival, as_percent(result.win_rate, result.interval), flush=True)


def habits(rules: Rules) -> None:
    """In self-play: how often it takes a win that is on offer, and where it aims its bombs."""
    policy, batch = load("champion-v1", rules), BatchEnv(1024, rules, 0, skip_forced=True)
    out, taken, played, rng = batch.reset(), [], np.zeros(actions.NUM_ACTIONS), np.random.default_rng(0)
    for _ in range(400):
        chosen = policy.act(out.observation, out.action_mask, rng)
        wins = batch.winning_actions()
        taken += wins[np.arange(len(wins)), chosen][wins.any(axis=1)].tolist()
        played += np.bincount(chosen, minlength=len(played))
        out = batch.step(chosen)
    bombs = played[actions.bomb(1) :][: rules.num_players - 1]
    print(
        f"{rules.num_players} takes {np.mean(taken):.2%} of {len(taken):,} wins; bombs by distance "
        f"{np.round(bombs / max(bombs.sum(), 1), 2)}",
        flush=True,
    )


def responses(rules: Rules) -> None:
    """The best of the learning rates is judged again on other games, since picking it flatters its first figure."""
    with tempfile.TemporaryDirectory() as folder:
        tried = [respond("champion-v1", rules, rate, f"{folder}/{rate}") for rate in LEARNING_RATES]
        best = max(tried, key=lambda found: found.gain).response
        assert best is not None
        again = match(best, "champion-v1", rules, 4 * GAMES, seed=1)
        report(rules, "the best of them, on other games", again.win_rate, again.interval)


def control(rules: Rules) -> None:
    """The same response to a policy that is known to be weak."""
    with tempfile.TemporaryDirectory() as folder:
        weak = train(Config(rules=rules, minutes=1, threads=1, final_games=0, out=f"{folder}/one-minute"))
        respond(str(weak.folder), rules, LEARNING_RATES[1], f"{folder}/response")


def respond(target: str, rules: Rules, learning_rate: float, out: str) -> Exploitation:
    settings = Config.from_file(ROOT / "train" / "configs" / "response.toml")
    found = exploit(target, rules, settings.updated({"init": target, "learning_rate": learning_rate, "out": out}))
    if not found.finished:
        sys.exit("Interrupted.")
    report(rules, f"to {Path(target).stem}, at {learning_rate}, {found.steps:,} steps", found.win_rate, found.interval)
    return found


def report(rules: Rules, label: str, rate: float, interval: tuple[float, float]) -> None:
    gain, low, high = (100 * (each - 1 / rules.num_players) for each in (rate, *interval))
    print(f"{rules.num_players} {label}: {gain:+.1f} ({low:+.1f} to {high:+.1f})", flush=True)


if __name__ == "__main__":
    measure = {"rates": rates, "habits": habits, "responses": responses, "control": control}[sys.argv[1]]
    for players in sys.argv[2:] or "2345":
        measure(Rules(int(players)))
