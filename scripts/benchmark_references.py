"""Make the references of benchmark-v1, and write its file: the specialists, and the informed network's win rates.

    python scripts/benchmark_references.py

It takes about 50 minutes of one core. Runs are kept in --out, and are not made twice. The suite is frozen, and another
machine trains other weights, so what this writes there is a new suite and needs a new name.
"""

import argparse
import json
import shutil
from pathlib import Path

import informed
import numpy as np

import bonny_train
from bonny_agents import load
from bonny_agents.arena.statistics import rate_and_interval
from bonny_agents.policies.drawn.descriptions import KINDS, kind_name
from bonny_agents.policies.drawn.kinds import KNOWN_AIMS, KNOWN_ANSWERS, NEW_KINDS, Aim, Answer
from bonny_agents.suite.tasks import FOLDER, FORMAT, file_of
from bonny_env import Rules
from bonny_env.support import Mask
from bonny_train import Config

CONFIGS = Path(__file__).parents[1] / "train" / "configs"
SUITE, STRANGERS = "benchmark-v1", "test-strangers-v1"
GAMES, SERIES = 12_000, 8
TEST_RULES, TRAINING_RULES = 16, 32
#: On which the informed network is judged, for each task.
INFORMED_SERIES = 6144

HEADER = """\
# The tasks of benchmark-v1. They are frozen: a change to any task or reference makes a new suite, with a new name.
# scripts/benchmark_references.py wrote this file.
#
# `rules` are changes from the defaults. `rivals` or the file `specialist` fills all other seats.
# `reference` is the informed network's win rate, with its 95% interval. Without one, the reference is the fair share.
# `by_habit` is that win rate in the series in which a rival has some kind of habit."""


def drawn_rules() -> tuple[list[Rules], list[Rules]]:
    """Those for the test, and those for training."""
    drawn = Config.from_file(CONFIGS / "benchmark-range.toml").rule_range.draw(TEST_RULES + TRAINING_RULES, seed=0)
    return drawn[:TEST_RULES], drawn[TEST_RULES:]


def specialist(rules: Rules, number: int, seed: int, runs: Path) -> Path:
    out = runs / f"specialist-{seed}-{number:02}"
    config = Config.from_file(CONFIGS / "specialist.toml").updated({"rules": rules, "seed": seed, "out": str(out)})
    return bonny_train.train(config, resume=out.exists()).policy_path


def rules_track(listed: list[Rules], runs: Path) -> list[str]:
    (FOLDER / SUITE).mkdir(exist_ok=True)
    tasks = []
    for number, rules in enumerate(listed, 1):
        file = f"{SUITE}/specialist-{number:02}.safetensors"
        shutil.copyfile(specialist(rules, number, 0, runs), FOLDER / file)
        tasks.append(table(f"rules.{number:02}", rules=rules.differences(Rules()), specialist=file))
    return tasks


def strangers_track(runs: Path) -> list[str]:
    network = informed.trained(Config.from_file(CONFIGS / "adaptive-v1.toml"), runs / "informed")
    return [strangers_task(network, seats, kinds) for kinds in ("known", "new") for seats in (3, 4, 5)]


def strangers_task(network: informed.Informed, seats: int, kinds: str) -> str:
    name, rivals = f"strangers.{seats}p-{kinds}", load(STRANGERS, Rules(seats), kinds=kinds)
    won, met = informed.play(network, Rules(seats), rivals, SERIES, INFORMED_SERIES)
    task = table(name, rules={"num_players": seats}, rivals=STRANGERS, kinds=kinds, series=SERIES, reference=rate(won))
    print(task, flush=True)
    by_habit = {json.dumps(kind): rate(won[met[:, KINDS.index(kind)]]) for kind in reported(kinds)}
    return f"{task}\n\n{table(f'{name}.by_habit', **by_habit)}"


def reported(kinds: str) -> list[str]:
    """The new kinds alone, or all that the training strangers have."""
    if kinds == "new":
        return [kind_name(each) for part in NEW_KINDS[STRANGERS] for each in part]
    others = KINDS[len(Aim) + len(Answer) :]
    return [*map(kind_name, (*KNOWN_AIMS, *KNOWN_ANSWERS)), *others]


def rate(won: Mask) -> dict[str, object]:
    value, interval = rate_and_interval(np.bincount(won.sum(axis=1)), SERIES)
    return {"win_rate": round(value, 4), "interval": [round(end, 4) for end in interval], "games": won.size}


def table(heading: str, **entries: object) -> str:
    return "\n".join([f"[{heading}]", *(f"{key} = {inline(value)}" for key, value in entries.items())])


def inline(value: object) -> str:
    """As TOML, on one line."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {inline(each)}' for key, each in value.items())} }}"
    return json.dumps(value)


def suite_text(strangers: list[str], rules: list[str], training: list[Rules]) -> str:
    listed = "".join(f"    {inline(each.differences(Rules()))},\n" for each in training)
    top = f"{HEADER}\nformat = {FORMAT}\ngames = {GAMES}\n\ntraining_rules = [\n{listed}]"
    standard = [
        table(f"standard.{seats}p", rules={"num_players": seats}, rivals="champion-v1") for seats in range(2, 6)
    ]
    solvable = Rules.dice_only(), Rules.dice_only(num_players=3, target_coins=10)
    exact = [table(f"exact.{each.num_players}p", rules=each.differences(Rules())) for each in solvable]
    return "\n\n".join([top, *standard, *strangers, *rules, *exact]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("runs/references"))
    runs = parser.parse_args().out
    test, training = drawn_rules()
    file_of(SUITE).write_text(suite_text(strangers_track(runs), rules_track(test, runs), training), "utf-8")


if __name__ == "__main__":
    main()
