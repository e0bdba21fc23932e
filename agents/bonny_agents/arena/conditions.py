"""What every result says beside its figures: the games that they rest on, and what changes their meaning."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from bonny_env import Rules, __version__, observation
from bonny_env.render.move_log import unanswered
from bonny_env.support import Array, Json, as_cell, one_line

#: Of the JSON and CSV reports.
FORMAT = 1
#: These follow all others, so that no column of an older report has moved.
_NEWER_COLUMNS = ("rules.sides", "rules.starting_")


@dataclass(frozen=True, kw_only=True, eq=False)
class Played:
    """The base of the results. One that is a table has `games` games in each cell, and an array as `truncated`."""

    #: The games had these rules.
    rules: Rules
    #: This seed gave the games.
    seed: int | None
    #: So many games were played, truncated ones included. In a table, each cell has this many.
    games: int
    #: So many games ran out of turns, or in a table so many in each cell. They count as won by nobody.
    truncated: Any
    #: By name, this is each language model's share of choices that got the default move.
    invalid_rates: dict[str, float] = field(default_factory=dict, hash=False)
    #: So many games in a row had the same seats and rivals. Every interval treats a series as one sample.
    series: int = 1

    def notes(self) -> list[str]:
        """Return the sentences that must go with the figures, such as the number of truncated games."""
        notes = invalid_notes(self.invalid_rates)
        if truncated := np.sum(self.truncated):
            played = self.games * np.size(self.truncated)
            notes.append(f"{truncated:,} of {played:,} games ran out of turns. A truncated game is won by nobody.")
        return notes

    def _conditions(self) -> str:
        """What the figures rest on, in a line."""
        parts = [f"{self.rules.num_players} players", f"{self.games:,} games"]
        if self.series > 1:
            parts[-1] += f" in series of {self.series}"
        if np.ndim(self.truncated) == 0 and self.truncated:
            parts.append(f"{self.truncated:,} truncated")
        if self.seed is not None:
            parts.append(f"seed {self.seed}")
        changes = self.rules.differences(Rules(self.rules.num_players))
        return ", ".join(parts + [f"{key} {value}" for key, value in changes.items()])

    def _table_footer(self, cell: str, half_widths: Array) -> str:
        widest = 100 * np.abs(half_widths).max()
        return "\n".join(
            [*self.notes(), f"In each {cell}: {self._conditions()}. 95% intervals within {widest:.1f} points"]
        )

    def _settings(self) -> Json:
        """What it takes to repeat the games, as JSON values."""
        return {
            "format": FORMAT,
            "games": self.games,
            "seed": self.seed,
            "rules": self.rules.to_dict(),
            "versions": versions(),
            **({"series": self.series} if self.series > 1 else {}),
        }


def by_label(labels: Iterable[str], invalid_rates: Iterable[float | None]) -> dict[str, float]:
    """Those of the policies that have one."""
    return {label: rate for label, rate in zip(labels, invalid_rates, strict=True) if rate is not None}


def invalid_notes(invalid_rates: Mapping[str, float]) -> list[str]:
    """A sentence for each language model."""
    return [f"{one_line(name)} gave {unanswered(rate)}." for name, rate in invalid_rates.items()]


def versions() -> dict[str, object]:
    packages = {name: version(name) for name in ("numpy", "numba")}
    return {"bonny_env": __version__, "env": "bonny_v0", "observation": observation.VERSION, **packages}


def as_csv(rows: list[Json]) -> str:
    """Nested values get dotted columns. The first row has them all."""
    flat = [dict(_flatten("", row)) for row in rows]
    text = io.StringIO()
    columns = sorted(flat[0], key=lambda name: name.startswith(_NEWER_COLUMNS))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def _flatten(key: str, value: Any) -> list[tuple[str, object]]:
    if key.endswith("interval"):
        value = dict(zip(("low", "high"), value or (None, None), strict=True))
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return [pair for name, each in value.items() for pair in _flatten(f"{key}.{name}".lstrip("."), each)]
    return [(key, as_cell(value) if isinstance(value, str) else value)]
