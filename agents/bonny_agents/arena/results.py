"""What a match or a tournament found."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bonny_agents.arena.conditions import Played, as_csv, invalid_notes
from bonny_agents.arena.play.tally import Tally
from bonny_agents.arena.statistics import Estimate
from bonny_agents.charts.rates import Mark, save_by_game, save_marks
from bonny_env import actions
from bonny_env.components import Card
from bonny_env.render.move_log import unanswered
from bonny_env.seating import BUSTS
from bonny_env.support import Doubles, Ints, Json, PathLike


@dataclasses.dataclass(frozen=True)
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
    #: For a language model, the share of its choices at which it gave no legal answer, so that the default was played.
    invalid_rate: float | None = None


@dataclasses.dataclass(frozen=True)
class Adjusted:
    """A win rate with the luck taken out. It is an estimate of the same rate."""

    win_rate: float
    #: 95%.
    interval: tuple[float, float]
    judge: str
    #: With `keep_outcomes`, (deals,): each deal's share less its luck.
    outcomes: Doubles | None = dataclasses.field(default=None, compare=False, repr=False)

    def to_dict(self) -> Json:
        return {"win_rate": self.win_rate, "interval": list(self.interval), "judge": self.judge}


class Recording(NamedTuple):
    """A saved replay."""

    path: Path
    #: The winning policy's index in `standings`. None for a truncated game.
    winner: int | None


@dataclasses.dataclass(frozen=True)
class Result(Played):
    """What a match or a tournament found. `win_rate` and `interval` are those of the first policy named."""

    #: In the order in which the policies were named.
    standings: tuple[Standing, ...]
    #: The name of the policy whose Elo rating is 0, in a tournament that was given an `anchor`.
    anchor: str | None = None
    #: What `record` saved, deal by deal.
    replays: tuple[Recording, ...] = dataclasses.field(default=(), compare=False)
    #: With `adjust`, that of the first policy.
    adjusted: Adjusted | None = None
    #: With `keep_outcomes`, (deals,): the first policy's share of the games of each deal, or of each series.
    outcomes: Doubles | None = dataclasses.field(default=None, compare=False, repr=False)
    #: (series,): the first policy's win rate in each game of a series. (series, 2): their 95% intervals.
    by_game: Doubles = dataclasses.field(default_factory=lambda: np.zeros(0), compare=False, repr=False)
    by_game_intervals: Doubles = dataclasses.field(default_factory=lambda: np.zeros((0, 2)), compare=False, repr=False)
    #: Among drawn strangers: by kind of habit, the first policy's win rate in the series in which a rival has it.
    by_habit: dict[str, Estimate] = dataclasses.field(default_factory=dict, compare=False, repr=False)

    #: For each policy: the default moves that it played, and its choices. `crossplay` adds them up.
    _defaults: Ints | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def deals(self) -> int:
        """The independent samples: deals, or whole series, each played in every rotation."""
        return self.games // (self.rules.num_players * self.series)

    @property
    def win_rate(self) -> float:
        return self.standings[0].win_rate

    @property
    def interval(self) -> tuple[float, float]:
        return self.standings[0].interval

    def ranked(self) -> list[Standing]:
        """A tournament's standings by rating, best first; a match's as they are."""
        return sorted(self.standings, key=lambda standing: -(standing.rating or 0))

    def to_dict(self) -> Json:
        """Everything, as JSON values, with what it takes to repeat the games."""
        by_game = {"by_game": self.by_game.tolist(), "by_game_intervals": self.by_game_intervals.tolist()}
        return self._settings() | {
            "deals": self.deals,
            "truncated": self.truncated,
            "win_rate": self.win_rate,
            "interval": list(self.interval),
            "standings": [dataclasses.asdict(standing) for standing in self.standings],
            **({} if self.anchor is None else {"anchor": self.anchor}),
            **({} if self.adjusted is None else {"adjusted": self.adjusted.to_dict()}),
            **(by_game if self.series > 1 else {}),
            **({"by_habit": {kind: rate._asdict() for kind, rate in self.by_habit.items()}} if self.by_habit else {}),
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
        if self.series > 1:
            rows = [row | {"series": self.series} for row in rows]
            rows[0]["by_game"] = tuple(whole["by_game"])
        if self.anchor is not None:
            rows = [row | {"anchor": self.anchor} for row in rows]
        return as_csv(rows)

    def save_chart(self, path: PathLike) -> None:
        """Draw the win rates or the ratings, or for a match over series `by_game`, as PNG, SVG or PDF.

        It needs the [plot] extra.
        """
        is_rated = self.standings[0].rating is not None
        title = "\n".join([self._conditions(), *invalid_notes(self.invalid_rates)])
        if self.series > 1 and not is_rated:
            name, *rivals = (each.name for each in self.standings)
            title = f"{name} against {', '.join(rivals)}\n{title}"
            save_by_game(self.by_game, self.by_game_intervals, title, 1 / self.rules.num_players, path)
            return
        marks = [
            Mark(each.name, each.rating or 0, each.rating_interval)
            if each.rating_interval
            else Mark(each.name, each.win_rate, each.interval)
            for each in self.ranked()
        ]
        if self.adjusted is not None:
            marks.insert(1, Mark(f"{marks[0].name}, without luck", self.adjusted.win_rate, self.adjusted.interval))
        save_marks(marks, title, None if is_rated else 1 / self.rules.num_players, path)

    def __str__(self) -> str:
        lines = [
            f"{each.name}: {as_percent(each.win_rate, each.interval)}"
            + ("" if each.rating is None else f", Elo {each.rating:+.0f}")
            + ("" if each.invalid_rate is None else f", {unanswered(each.invalid_rate)}")
            for each in self.ranked()
        ]
        if self.adjusted is not None:
            lines[0] += f", and without luck {as_percent(self.adjusted.win_rate, self.adjusted.interval)}"
        if self.series > 1:
            lines.append(self.by_game_in_words())
        return "\n".join([*lines, self._conditions()])

    def _conditions(self) -> str:
        conditions = super()._conditions()
        return conditions if self.anchor is None else f"{conditions}, Elo 0 is {self.anchor}"

    def by_game_in_words(self) -> str:
        listed = [f"{rate:.1%}" for rate in self.by_game]
        rates = ", ".join(listed if len(listed) <= 16 else [*listed[:12], "...", *listed[-3:]])
        widest = 100 * np.abs(self.by_game_intervals - self.by_game[:, None]).max()
        return f"{self.standings[0].name}, game by game: {rates} (95% intervals within {widest:.1f} points)"


def as_percent(rate: float, interval: tuple[float, float]) -> str:
    digits = 1 if interval[1] - interval[0] > 0.001 else 3
    return f"{rate:.{digits}%} ({interval[0]:.{digits}%} to {interval[1]:.{digits}%})"


def as_elo(rating: float | None, interval: tuple[float, float] | None) -> str:
    if rating is None or interval is None:
        return ""
    return "0 (the anchor)" if interval == (0, 0) else f"{rating:+.0f} ({interval[0]:+.0f} to {interval[1]:+.0f})"


def standing(
    tally: Tally, index: int, name: str, interval: tuple[float, float], invalid_rate: float | None
) -> Standing:
    counts = tally.counts[index]
    games = max(int(tally.seats[index].sum()), 1)
    turns = max(int(counts[actions.ROLL]), 1)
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
        seconds_per_move=float(tally.seconds[index]) / max(int(tally.decisions[index]), 1),
        invalid_rate=invalid_rate,
    )
