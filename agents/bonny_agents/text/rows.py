"""Rows of decisions, and their file of JSON Lines."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.support import Doubles, Json, PathLike, as_path, checks, files

FORMAT = 1
MAX_ROWS = 200_000


def write_decisions(rows: Iterable[Json], path: PathLike) -> None:
    """Write one row to a line. The file appears whole or not at all, and one that exists is refused."""
    check_new_file(path)
    files.write_atomically(path, "".join(json.dumps(row) + "\n" for row in checked_rows(rows)).encode())


def check_new_file(path: PathLike) -> None:
    if as_path(path).is_file() or as_path(path).is_dir():
        raise FileExistsError(f"{path} exists already: name a new file")
    if not os.access(as_path(path).parent, os.W_OK):
        raise ValueError(f"{path} is in a folder that does not exist, or cannot be written")


def read_decisions(path: PathLike) -> list[Json]:
    """Read the rows in a file of JSON Lines, of up to 4 GB. A damaged line raises `ValueError`, which names it."""
    files.refuse_if_huge(as_path(path))
    rows = []
    for number, line in enumerate(files.read_lines(as_path(path)), 1):
        if line.strip():
            with checks.errors_about(f"{path}, line {number} is no row of decisions in JSON"):
                rows.append(_checked_row(files.parse_json(line)))
    return rows


def checked_rows(rows: Iterable[Json]) -> list[Json]:
    if isinstance(rows, str | os.PathLike | Mapping) or not (listed := list(rows)):
        raise ValueError("rows must be a list of at least one row, as from decisions, or a Dataset and no slice of it")
    for index, row in enumerate(listed):
        with checks.errors_about(f"row {index}"):
            _checked_row(row)
    return listed


def checked_values(values: object, moves: Sequence[str] | None) -> Doubles:
    chances = np.asarray(values)
    is_list = chances.ndim == 1 and chances.dtype.kind in "fi" and 0 < len(chances) <= NUM_ACTIONS
    if not is_list or not ((chances >= 0) & (chances <= 1)).all() or (moves is not None and len(moves) != len(chances)):
        raise ValueError(f"values must have a chance from 0 to 1 for each move, not {checks.shown(values)}")
    return chances.astype(float)


def _checked_row(row: Any) -> Json:
    if isinstance(row, Mapping) and "format" in row:  # first, since a newer format may have other keys
        checks.format_version("decisions", row["format"], FORMAT)
    match row:
        case {"format": _, "prompt": [{"content": str()}], "moves": [*moves], "effects": [*effects], "best": best}:
            if len(moves) != len(effects) or not all(isinstance(words, str) for words in (*moves, *effects)):
                raise ValueError("moves and effects must each have a text for every move")
            checks.whole_number("best", best, 0, len(checked_values(row.get("values"), moves)) - 1)
            return dict(row)
    raise ValueError("it needs a format, a prompt of one message, moves, effects, values and best, as decisions gives")
