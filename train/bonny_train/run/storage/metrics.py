"""`metrics.jsonl`."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from bonny_env.support import Json, checks, files

FORMAT = 1
Row = Json
#: What every run writes into a row itself.
_RUNS_OWN = ("format", "steps", "seconds", "steps_per_second")


def refuse_taken(names: Iterable[object], others: Iterable[str] = ()) -> None:
    """Raise `ValueError` for a metric's name that is no text, or is the run's own or among the others."""
    for name in names:
        if not isinstance(name, str) or not name or name in (*_RUNS_OWN, *others):
            raise ValueError(f"a metric needs a name that the run does not use itself, not {checks.shown(name)}")


class Metrics:
    """A line that is no row, such as a note or the half that a killed run left, is passed over and kept."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self) -> list[Row]:
        rows = [row for row in map(_row_in, self._lines()) if row is not None]
        with checks.errors_about(self.path):
            for row in rows:
                checks.format_version("metrics", row.get("format", FORMAT), FORMAT)
        return rows

    def append(self, row: Row) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format": FORMAT} | row) + "\n")

    def drop_after(self, steps: int) -> None:
        """Work since the checkpoint is about to be done again. Its rows move to `metrics-dropped.jsonl`."""
        kept, dropped = list[str](), list[str]()
        for line in self._lines():
            row = _row_in(line)
            (dropped if row is not None and row["steps"] > steps else kept).append(line + "\n")
        if dropped:
            with self.path.with_stem("metrics-dropped").open("a", encoding="utf-8") as file:
                file.writelines(dropped)
        files.write_atomically(self.path, "".join(kept).encode())

    def _lines(self) -> list[str]:
        return [line for line in files.read_lines(self.path) if line.strip()] if self.path.is_file() else []


def _row_in(line: str) -> Row | None:
    with contextlib.suppress(ValueError, RecursionError):
        row = json.loads(line)
        if isinstance(row, dict) and all(isinstance(row.get(key), int | float) for key in ("steps", "seconds")):
            return row
    return None
