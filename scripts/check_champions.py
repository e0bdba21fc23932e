"""Measures the champions, as docs/training.md reports them.

python scripts/check_champions.py rates [PLAYERS ...]
python scripts/check_champions.py responses [PLAYERS ...]     # 32 minutes of one core for each
python scripts/check_champions.py control [PLAYERS ...]       # 12 minutes
"""

import sys
import tempfile
from pathlib import Path

from bonny_agents import match
from bonny_agents.arena.results import as_percent
from bonny_env import Rules
from bonny_train import Config, Exploitation, exploit, train

ROOT = Path(__file__).parents[1]
GAMES = 100_000
LEARNING_RATES = (0.0005, 0.002, 0.006)


def rates(rules: Rules) -> None:
    baseline = ROOT / "benchmarks" / "baselines" / f"baseline-150M-{rules.num_players}p.safetensors"
    for a, b in [
        *(("champion", other) for other in ("heuristic", "random", baseline)),
        ("heuristic", "random"),
        (baseline, "heuristic"),
    ]:
        result = match(a, b, rules, GAMES)
        print(rules.num_players, Path(a).stem, "against", Path(b).stem, as_percent(result.win_rate, result.interval))


def responses(rules: Rules) -> None:
    """The best of the learning rates is judged again on other games, since picking it flatters its first figure."""
    with tempfile.TemporaryDirectory() as folder:
        tried = [respond("champion", rules, rate, f"{folder}/{rate}") for rate in LEARNING_RATES]
        best = max(tried, key=lambda found: found.gain).response
        assert best is not None
        again = match(best, "champion", rules, 4 * GAMES, seed=1)
        report(rules, "the best of them, on other games", again.win_rate, again.interval)


def control(rules: Rules) -> None:
    """The same response to a policy that is known to be weak."""
    with tempfile.TemporaryDirectory() as folder:
        weak = train(Config(rules, minutes=1, threads=1, final_games=0, out=f"{folder}/one-minute"))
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
    for players in sys.argv[2:] or "2345":
        {"rates": rates, "responses": responses, "control": control}[sys.argv[1]](Rules(int(players)))
