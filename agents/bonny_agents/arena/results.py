"""What a match or a tournament found."""

import csv
import dataclasses
import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bonny_agents.arena import chart
from bonny_agents.arena.play.tally import Tally
from bonny_agents.policies.language.text_policy import invalid_rate_of
from bonny_env import Rules, __version__, actions, observation
from bonny_env.components import Card
from bonny_env.render.move_log import unanswered
from bonny_env.seating import BUSTS
from bonny_env.support.printing import as_cell, one_line

FORMAT = 1
#: These follow all others, so that no column of an older report has moved.
_NEWER_COLUMNS = ("rules.sides", "rules.starting_")


@dataclass(frozen=True)
class Standing:
    """How one policy did, and how it plays."""

    name: str
    #: A game with two copies of it counts twice.
    seats_filled: int
    win_rate: float
    #: 95%.
    interval: tuple[float, float]
    #: By place in the order of play: the first is the seat that starts. None where it never sat.
    win_rate_by_order: tuple[float | None, ...]
    #: Turns with three skulls, over all its turns.
    bust_rate: float
    #: Its final coins less its starting coins, over its turns.
    coins_per_turn: float
    cards_per_game: dict[str, float]
    #: Time in `act` for a move that was a choice, without compiling. The only figure here that differs between runs.
    seconds_per_move: float = dataclasses.field(compare=False)
    #: Elo, in a tournament, with its 95% interval.
    rating: float | None = None
    rating_interval: tuple[float, float] | None = None
    #: For a `TextPolicy`, the share of its choices at which it gave no legal answer, so that the default was played.
    invalid_rate: float | None = None


@dataclass(frozen=True)
class Adjusted:
    """A win rate with the luck taken out. It is an estimate of the same rate."""

    win_rate: float
    #: 95%.
    interval: tuple[float, float]
    judge: str
    #: With `keep_outcomes`, (deals,): each deal's share less its luck.
    outcomes: NDArray[np.float64] | None = dataclasses.field(default=None, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"win_rate": self.win_rate, "interval": list(self.interval), "judge": self.judge}


class Recording(NamedTuple):
    """A saved replay."""

    path: Path
    #: The winning policy's index in `standings`. None for a truncated game.
    winner: int | None


@dataclass(frozen=True)
class Result:
    """What a match or a tournament found. `win_rate` and `interval` are those of the first policy named."""

    rules: Rules
    seed: int
    #: Whole deals times the number of players, truncated games included.
    games: int
    #: Games that ran out of turns. They count as played, and as won by nobody.
    truncated: int
    #: In the order in which the policies were named.
    standings: tuple[Standing, ...]
    #: What `record` saved, deal by deal.
    replays: tuple[Recording, ...] = dataclasses.field(default=(), compare=False)
    #: With `adjust`, that of the first policy.
    adjusted: Adjusted | None = None
    #: With `keep_outcomes`, (deals,): the first policy's share of the games of each deal.
    outcomes: NDArray[np.float64] | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def deals(self) -> int:
        return self.games // self.rules.num_players

    @property
    def win_rate(self) -> float:
        return self.standings[0].win_rate

    @property
    def interval(self) -> tuple[float, float]:
        return self.standings[0].interval

    @property
    def invalid_rates(self) -> dict[str, float]:
        """By name, of each `TextPolicy`."""
        return {each.name: each.invalid_rate for each in self.standings if each.invalid_rate is not None}

    def notes(self) -> list[str]:
        """What must be said wherever the win rate stands alone."""
        cut_off = f"{self.truncated:,} of the {self.games:,} games against {self.standings[-1].name} ran out of turns."
        return invalid_notes(self.invalid_rates) + [cut_off] * bool(self.truncated)

    def ranked(self) -> list[Standing]:
        """A tournament's standings by rating, best first; a match's as they are."""
        return sorted(self.standings, key=lambda standing: -(standing.rating or 0))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON values, with what it takes to repeat the games."""
        return {
            "format": FORMAT,
            **{key: getattr(self, key) for key in ("games", "deals", "truncated", "win_rate", "seed")},
            "interval": list(self.interval),
            "rules": self.rules.to_dict(),
            "versions": versions(),
            "standings": [dataclasses.asdict(standing) for standing in self.standings],
            **({} if self.adjusted is None else {"adjusted": self.adjusted.to_dict()}),
            **({} if self.outcomes is None else {"outcomes": self.outcomes.tolist()}),
        }

    def to_csv(self) -> str:
        """A row for each policy. The seed, the rules and the versions stand in every row."""
        whole = self.to_dict()
        shared = {key: whole[key] for key in ("format", "seed", "deals", "truncated", "rules", "versions")}
        rows = []
        for index, policy in enumerate(whole["standings"]):
            last = {"invalid_rate": policy.pop("invalid_rate")}  # new columns follow the old ones
            rows.append(
                policy | shared | last | ({"adjusted": whole["adjusted"]} if self.adjusted and not index else {})
            )
        return as_csv(rows)

    def save_chart(self, path: str | os.PathLike[str]) -> None:
        """Draw the win rates or the ratings, as PNG, SVG or PDF. Needs the [plot] extra."""
        is_rated = self.standings[0].rating is not None
        marks = [
            chart.Mark(each.name, each.rating or 0, each.rating_interval)
            if each.rating_interval
            else chart.Mark(each.name, each.win_rate, each.interval)
            for each in self.ranked()
        ]
        if self.adjusted is not None:
            marks.insert(
                1, chart.Mark(f"{marks[0].name}, without luck", self.adjusted.win_rate, self.adjusted.interval)
            )
        title = "\n".join([self._conditions(), *invalid_notes(self.invalid_rates)])
        chart.save_marks(marks, title, None if is_rated else 1 / self.rules.num_players, path)

    def __str__(self) -> str:
        lines = [
            f"{each.name}: {as_percent(each.win_rate, each.interval)}"
            + ("" if each.rating is None else f", Elo {each.rating:+.0f}")
            + ("" if each.invalid_rate is None else f", {unanswered(each.invalid_rate)}")
            for each in self.ranked()
        ]
        if self.adjusted is not None:
            lines[0] += f", and without luck {as_percent(self.adjusted.win_rate, self.adjusted.interval)}"
        return "\n".join([*lines, self._conditions()])

    def _conditions(self) -> str:
        return conditions(self.rules, self.games, self.seed, self.truncated)


def conditions(rules: Rules, games: int, seed: int | None, truncated: int = 0) -> str:
    """What the figures rest on, in a line."""
    changes = rules.differences(Rules(rules.num_players))
    cut_off = [f"{truncated:,} truncated"] if truncated else []
    parts = [f"{rules.num_players} players", f"{games:,} games", *cut_off, *[f"seed {seed}"] * (seed is not None)]
    return ", ".join(parts + [f"{key} {value}" for key, value in changes.items()])


def as_csv(rows: list[dict[str, Any]]) -> str:
    """Nested values get dotted columns. The first row has them all."""
    flat = [dict(_flatten("", row)) for row in rows]
    text = io.StringIO()
    columns = sorted(flat[0], key=lambda name: name.startswith(_NEWER_COLUMNS))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def as_percent(rate: float, interval: tuple[float, float]) -> str:
    digits = 1 if interval[1] - interval[0] > 0.001 else 3
    return f"{rate:.{digits}%} ({interval[0]:.{digits}%} to {interval[1]:.{digits}%})"


def invalid_notes(invalid_rates: Mapping[str, float]) -> list[str]:
    """A sentence for each language model."""
    return [f"{one_line(name)} gave {unanswered(rate)}." for name, rate in invalid_rates.items()]


def as_elo(rating: float | None, interval: tuple[float, float] | None) -> str:
    return "" if rating is None or interval is None else f"{rating:+.0f} ({interval[0]:+.0f} to {interval[1]:+.0f})"


def versions() -> dict[str, Any]:
    packages = {name: version(name) for name in ("numpy", "numba")}
    return {"bonny_env": __version__, "env": "bonny_v0", "observation": observation.VERSION, **packages}


def standing(tally: Tally, index: int, name: str, interval: tuple[float, float], policy: object) -> Standing:
    counts, games = tally.counts[index], max(int(tally.seats[index].sum()), 1)
    turns, choices = max(int(counts[actions.ROLL]), 1), max(int(tally.decisions[index]), 1)
    defaults, answered = tally.defaults[index].tolist()
    cards = np.array([-1 if move.card is None else move.card for move in actions.MOVES])
    return Standing(
        name=name,
        seats_filled=games,
        win_rate=int(tally.wins[index].sum()) / games,
        interval=interval,
        win_rate_by_order=tuple(
            wins / seats if seats else None
            for wins, seats in zip(tally.wins[index].tolist(), tally.seats[index].tolist(), strict=True)
        ),
        bust_rate=int(counts[BUSTS]) / turns,
        coins_per_turn=int(tally.coins[index]) / turns,
        cards_per_game={card.word: int(counts[:BUSTS][cards == card].sum()) / games for card in Card},
        seconds_per_move=float(tally.seconds[index]) / choices,
        invalid_rate=invalid_rate_of(policy, defaults, answered),
    )


def _flatten(key: str, value: Any) -> list[tuple[str, Any]]:
    if key.endswith("interval"):
        value = dict(zip(("low", "high"), value or (None, None), strict=True))
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return [pair for name, each in value.items() for pair in _flatten(f"{key}.{name}".lstrip("."), each)]
    return [(key, as_cell(value) if isinstance(value, str) else value)]
