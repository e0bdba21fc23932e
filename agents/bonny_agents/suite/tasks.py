"""Reads the benchmark's suites from their data files."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bonny_agents.arena.statistics import Estimate
from bonny_agents.policies.loading import load
from bonny_agents.storage.shipped import unambiguous
from bonny_env import Rules
from bonny_env.support import Json, checks

FORMAT = 2
FOLDER = Path(__file__).parent
#: The last is the default.
SUITES = ("benchmark-v0", "benchmark-v1")
TRACKS = ("standard", "strangers", "rules", "exact")
#: For each task of a suite of format 1.
_GAMES_IN_FORMAT_1 = 4000


@dataclass(frozen=True)
class Task:
    #: Such as "strangers.3p-new". It is the task's heading in the file.
    name: str
    track: str
    rules: Rules
    #: One policy for all other seats, or one for each. None on the exact track.
    rivals: Path | str | list[str] | None
    #: A trained network's win rate, with its 95% interval. None where the reference is computed.
    reference: Estimate | None = None
    series: int = 1
    #: For drawn strangers, the part of their population: "known" or "new".
    kinds: str | None = None
    #: For each kind of habit that the task reports, the reference's win rate in the series in which a rival has it.
    reference_by_habit: Mapping[str, Estimate] = field(default_factory=dict)

    def load_rivals(self) -> Any:
        """As `match` takes them."""
        return self.rivals if self.kinds is None else load(str(self.rivals), self.rules, kinds=self.kinds)


class Suite(NamedTuple):
    name: str
    tasks: list[Task]
    #: For each task, unless the caller says otherwise.
    games: int
    training_rules: list[Rules]


def file_of(suite: str) -> Path:
    return FOLDER / f"{suite}.toml"


def read_suite(name: str = SUITES[-1]) -> Suite:
    name = checks.one_of("suite", name, SUITES)
    data = tomllib.loads(file_of(name).read_text("utf-8"))
    checks.format_version("suite", data["format"], FORMAT)
    tasks = [_task(track, heading, fields) for track in TRACKS for heading, fields in data[track].items()]
    listed = list(map(Rules.from_dict, data.get("training_rules", ())))
    return Suite(name, tasks, data.get("games", _GAMES_IN_FORMAT_1), listed)


def training_rules(suite: str = SUITES[-1]) -> list[Rules]:
    """Return the rule sets that a suite offers for training. None of them is a task of its rules track."""
    if not (listed := read_suite(suite).training_rules):
        raise ValueError(f"{suite} has no list of training rules, and {SUITES[-1]} has one")
    return listed


def tracks_in(tracks: Iterable[str] | str) -> list[str]:
    """The tracks that a user names, alone or in a list, as the suites spell them."""
    listed = tracks if isinstance(tracks, Iterable) and not isinstance(tracks, str) else [tracks]
    if not (chosen := [checks.one_of("track", each, TRACKS) for each in listed]):
        raise ValueError(f"tracks is empty: choose from {', '.join(TRACKS)}")
    return chosen


def _task(track: str, heading: str, fields: Json) -> Task:
    rivals = fields.get("rivals")
    rivals = [unambiguous(each) for each in rivals] if isinstance(rivals, list) else rivals and unambiguous(rivals)
    return Task(
        name=f"{track}.{heading}",
        track=track,
        rules=Rules.from_dict(fields["rules"]),
        rivals=FOLDER / fields["specialist"] if "specialist" in fields else rivals,
        reference=_rate(fields["reference"]) if "reference" in fields else None,
        series=fields.get("series", 1),
        kinds=fields.get("kinds"),
        reference_by_habit={kind: _rate(each) for kind, each in fields.get("by_habit", {}).items()},
    )


def _rate(stored: Json) -> Estimate:
    return Estimate(stored["win_rate"], tuple(stored["interval"]))
