"""`metrics.jsonl`, and the same figures for TensorBoard."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from bonny_env.formats import files

FORMAT = 1
Row = dict[str, Any]


class Metrics:
    """A line that is no row, such as a note or the half that a killed run left, is passed over and kept."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self) -> list[Row]:
        return [row for row in map(_row_in, self._lines()) if row is not None]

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


class Board:
    """TensorBoard's own writer works on a thread, where a full disk ends in a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=first_step, session_log=SessionLog(status=SessionLog.START)))  # hides later steps so far

    def add(self, steps: int, metrics: Row) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        self._write(Event(step=steps, summary=Summary(value=values)))

    def _write(self, event: Any) -> None:
        event.wall_time = time.time()
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
