"""Measures the champions, as docs/training.md reports them.

python scripts/check_champions.py rates [PLAYERS ...]
python scripts/check_champions.py responses [PLAYERS ...]     # 42 minutes of one core for each
"""

import sys
import tempfile
from pathlib import Path

from bonny_agents import match
from bonny_agents.arena.results import as_percent
from bonny_env import Rules
from bonny_train import Config, exploit, train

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
    settings = Config.from_file(ROOT / "train" / "configs" / "response.toml")
    with tempfile.TemporaryDirectory() as folder:

        def respond(target: str, learning_rate: float) -> tuple[float, float, Path]:
            out = tempfile.mkdtemp(dir=folder)
            found = exploit(
                target, rules, settings.updated({"init": target, "learning_rate": learning_rate, "out": out})
            )
            report(rules, f"to {Path(target).stem}, at {learning_rate}", found.win_rate, found.interval)
            assert found.response is not None
            return found.gain, learning_rate, found.response

        _, best_rate, best = max(respond("champion", rate) for rate in LEARNING_RATES)
        again = match(best, "champion", rules, 4 * GAMES, seed=1)
        report(rules, "the best of them, on other games", again.win_rate, again.interval)
        weak = train(Config(rules, minutes=1, threads=1, final_games=0, out=f"{folder}/one-minute"))
        respond(str(weak.folder), best_rate)


def report(rules: Rules, label: str, rate: float, interval: tuple[float, float]) -> None:
    gain, low, high = (100 * (each - 1 / rules.num_players) for each in (rate, *interval))
    print(f"{rules.num_players} {label}: {gain:+.1f} ({low:+.1f} to {high:+.1f})", flush=True)


if __name__ == "__main__":
    for players in sys.argv[2:] or "2345":
        {"rates": rates, "responses": responses}[sys.argv[1]](Rules(int(players)))
