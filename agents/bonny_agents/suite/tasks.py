"""Reads the benchmark's tasks from their data file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from bonny_agents.storage.shipped import unambiguous
from bonny_env import Rules
from bonny_env.support import Json, checks

FORMAT, SUITE = 1, "benchmark-v0"
FILE = Path(__file__).with_name(f"{SUITE}.toml")
TRACKS = ("standard", "strangers", "rules", "exact")


@dataclass(frozen=True)
class Task:
    #: Such as "strangers.3p-a". It is the task's heading in the file.
    name: str
    track: str
    rules: Rules
    #: One policy for all other seats, or one for each. None on the exact track.
    rivals: str | list[str] | None
    #: A specialist's win rate, with its 95% interval. None where the reference is computed.
    reference: float | None = None
    reference_interval: tuple[float, float] | None = None


def read_tasks() -> list[Task]:
    suite = tomllib.loads(FILE.read_text("utf-8"))
    checks.format_version("suite", suite["format"], FORMAT)
    return [_task(track, name, fields) for track in TRACKS for name, fields in suite[track].items()]


def _task(track: str, name: str, fields: Json) -> Task:
    stored = fields.get("reference")
    reference = (stored["win_rate"], tuple(stored["interval"])) if stored else ()
    rivals = fields.get("rivals")
    rivals = [unambiguous(each) for each in rivals] if isinstance(rivals, list) else rivals and unambiguous(rivals)
    return Task(f"{track}.{name}", track, Rules.from_dict(fields["rules"]), rivals, *reference)
