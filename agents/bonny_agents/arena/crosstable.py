"""`crossplay`: every policy against copies of every other."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bonny_agents.arena.conditions import Played, as_csv, by_label
from bonny_agents.arena.contests import match
from bonny_agents.arena.lineups import rules_for
from bonny_agents.arena.play import deals
from bonny_agents.arena.play.tally import invalid_rates_of
from bonny_agents.charts.rates import save_heat_map
from bonny_agents.policies.loading import is_file, load
from bonny_agents.storage.policy_file import SNAPSHOTS, snapshots_in
from bonny_agents.storage.shipped import FILE_NAME
from bonny_env import Rules
from bonny_env.policy import PolicyLike, name_of
from bonny_env.support import Doubles, Json, PathLike, as_path, distinct_labels

MAX_POLICIES = 100


@dataclass(frozen=True, eq=False)
class Crosstable(Played):
    """`crossplay` returns this. A row is the policy in the one seat, and a column is the one whose copies it meets."""

    #: These name the rows and the columns.
    names: tuple[str, ...]
    #: Each cell has the row's win rate. All cells play the same deals.
    win_rates: Doubles
    #: These 95% intervals have the shape (rows, columns, 2).
    intervals: Doubles

    def to_dict(self) -> Json:
        """Return everything as JSON values."""
        cells = {"names": list(self.names), "win_rates": self.win_rates.tolist(), "intervals": self.intervals.tolist()}
        return cells | {"truncated": self.truncated.tolist(), "invalid_rates": self.invalid_rates} | self._settings()

    def to_csv(self) -> str:
        """Return CSV with a row for each cell."""
        settings = self._settings()
        rows = [
            {
                "name": name,
                "against": rival,
                "win_rate": float(self.win_rates[i, j]),
                "interval": self.intervals[i, j].tolist(),
            }
            | settings
            | {"invalid_rate": self.invalid_rates.get(name), "against_invalid_rate": self.invalid_rates.get(rival)}
            | {"truncated": self.truncated[i, j]}
            for (i, name), (j, rival) in itertools.product(enumerate(self.names), repeat=2)
        ]
        return as_csv(rows)

    def save_chart(self, path: PathLike) -> None:
        """Draw a heat map as PNG, SVG or PDF. It needs the [plot] extra."""
        save_heat_map(self.names, self.win_rates, 1 / self.rules.num_players, self.conditions(), path)

    def conditions(self) -> str:
        return self._table_footer("cell", self.intervals - self.win_rates[..., None])

    def __str__(self) -> str:
        labels = [f"{number:2} {name}" for number, name in enumerate(self.names, 1)]
        width = max(map(len, labels))
        head = " " * width + "".join(f"{number + 1:8}" for number in range(len(labels)))
        rows = [
            label.ljust(width) + "".join(f"{rate:8.1%}" for rate in rates)
            for label, rates in zip(labels, self.win_rates, strict=True)
        ]
        legend = "The win rate of the row's policy against copies of the column's."
        return "\n".join([head, *rows, legend, self.conditions()])


def crossplay(
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike] | PathLike,
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: deals.OnGames | None = None,
) -> Crosstable:
    """Play a `match` of `games` games for each of 2 to 100 policies against each, and return a `Crosstable`.

    `policies` is a list, or a dict by name. A run's `snapshots` folder stands for all in it, and so does a run that is
    named alone.
    """
    names, entrants = zip(*entrants_of(policies), strict=True)
    rules = rules_for(entrants, rules)
    loaded = [load(each, rules) for each in entrants]
    labels = distinct_labels(name or name_of(policy) for name, policy in zip(names, loaded, strict=True))
    results = [[match(one, copies, rules, games, seed, progress=progress) for copies in loaded] for one in loaded]
    rates, intervals, truncated = (
        np.array([[getattr(each, key) for each in row] for row in results])
        for key in ("win_rate", "interval", "truncated")
    )
    by_cell = np.array([[each._defaults for each in row] for row in results])
    defaults = by_cell[:, :, 0].sum(axis=1) + by_cell[:, :, 1].sum(axis=0)
    invalid = by_label(labels, invalid_rates_of(loaded, defaults))
    games = results[0][0].games
    return Crosstable(
        tuple(labels), rates, intervals, rules=rules, seed=seed, games=games, truncated=truncated, invalid_rates=invalid
    )


def entrants_of(policies: Any) -> list[tuple[str | None, PolicyLike]]:
    """Each with its label, if that is not its own name."""
    if isinstance(policies, Mapping):
        found = [(str(name), policy) for name, policy in policies.items()]
    else:
        listed = [policies] if isinstance(policies, str | os.PathLike) else list(policies)
        folders = [_snapshots_in(each, len(listed) == 1) for each in listed]
        is_one_run = sum(map(bool, folders)) == 1
        found = []
        for policy, paths in zip(listed, folders, strict=True):
            found += [(_label(path, is_one_run), path) for path in paths] or [("", policy)]
    if not 2 <= len(found) <= MAX_POLICIES:
        raise ValueError(
            f"crossplay takes 2 to {MAX_POLICIES} policies, or a run trained with snapshot_steps, and got {len(found)}"
        )
    return [(name or None, policy) for name, policy in found]


def _snapshots_in(policy: PolicyLike, is_alone: bool) -> list[Path]:
    if not isinstance(policy, str | os.PathLike) or not is_file(policy):
        return []
    folder = as_path(policy)
    if (folder / FILE_NAME).exists():
        return snapshots_in(folder / SNAPSHOTS) if is_alone else []
    is_a_runs = folder.name == SNAPSHOTS and (folder.parent / FILE_NAME).exists()
    return snapshots_in(folder) if is_a_runs else sorted(folder.glob("[!.]*.safetensors"))


def _label(path: Path, is_one_run: bool) -> str:
    if not path.stem.isdecimal():
        return str(path)
    return f"{int(path.stem):,} steps" if is_one_run else f"{path.parent.parent}, {int(path.stem):,} steps"
