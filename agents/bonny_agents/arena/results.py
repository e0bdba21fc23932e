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
    """Says how one policy did in a match or a tournament, and how it plays."""

    #: This is its name. A second policy of the same name is called "name (2)".
    name: str
    #: It played so many games. A game with two copies of it counts twice.
    seats_filled: int
    #: It won this share of them.
    win_rate: float
    #: This is the 95% interval of `win_rate`.
    interval: tuple[float, float]
    #: This is its win rate by place in the order of play, from the seat that starts, or None where it never sat.
    win_rate_by_order: tuple[float | None, ...]
    #: This share of its turns had three skulls.
    bust_rate: float
    #: It gained so many coins in a turn, net of its losses.
    coins_per_turn: float
    #: It played so many of each card in a game.
    cards_per_game: dict[str, float]
    #: It took so long for a choice, without compiling. The compiled bots are timed on a sample of their moves. This is
    #: the only figure here that differs between runs.
    seconds_per_move: float = dataclasses.field(compare=False)
    #: In a tournament, this is its Elo rating.
    rating: float | None = None
    #: This is the rating's 95% interval. With an anchor, it is the interval of the difference from that.
    rating_interval: tuple[float, float] | None = None
    #: A language model gave no legal answer at this share of its choices, and got the default move.
    invalid_rate: float | None = None


@dataclasses.dataclass(frozen=True)
class Adjusted:
    """This estimates a win rate with the luck taken out.

    Its interval is a t-interval over deals. The variance includes one extra deviation of 0.2, so that a few equal
    results cannot give it zero width.
    """

    #: This estimates the same rate as the plain one does.
    win_rate: float
    #: This is its 95% interval.
    interval: tuple[float, float]
    #: This judge measured the luck.
    judge: str
    #: With `keep_outcomes`, this has each deal's share of wins less its luck.
    outcomes: Doubles | None = dataclasses.field(default=None, compare=False, repr=False)

    def to_dict(self) -> Json:
        return {"win_rate": self.win_rate, "interval": list(self.interval), "judge": self.judge}


class Recording(NamedTuple):
    """A match with `record` saved this replay."""

    #: This is its file.
    path: Path
    #: This is the winning policy's index in `Result.standings`, or None for a truncated game.
    winner: int | None


@dataclasses.dataclass(frozen=True)
class Result(Played):
    """A `match` or a `tournament` returns this. Its own win rates are those of the first policy that was named."""

    #: Each policy has a `Standing`, in the order in which they were named.
    standings: tuple[Standing, ...]
    #: In a tournament that was given an `anchor`, the policy of this name has an Elo rating of 0.
    anchor: str | None = None
    #: Each game that `record` saved has a `Recording`, deal by deal.
    replays: tuple[Recording, ...] = dataclasses.field(default=(), compare=False)
    #: With `adjust`, this is the win rate with the luck taken out.
    adjusted: Adjusted | None = None
    #: With `keep_outcomes`, this is the share of the games won in each deal, or in each series. Deals are independent,
    #: and two matches with the same seed and number of players have the same ones, so paired tests apply.
    outcomes: Doubles | None = dataclasses.field(default=None, compare=False, repr=False)
    #: This is the win rate in each game of a series.
    by_game: Doubles = dataclasses.field(default_factory=lambda: np.zeros(0), compare=False, repr=False)
    #: These are its 95% intervals, of shape (series, 2).
    by_game_intervals: Doubles = dataclasses.field(default_factory=lambda: np.zeros((0, 2)), compare=False, repr=False)
    #: Among drawn strangers, this has a pair of `value` and `interval` for each kind of habit. That is the win rate in
    #: the series in which at least one rival has that kind.
    by_habit: dict[str, Estimate] = dataclasses.field(default_factory=dict, compare=False, repr=False)

    #: For each policy: the default moves that it played, and its choices. `crossplay` adds them up.
    _defaults: Ints | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def deals(self) -> int:
        """This counts the independent samples: deals, or whole series, each played in every rotation."""
        return self.games // (self.rules.num_players * self.series)

    @property
    def win_rate(self) -> float:
        """The first policy won this share of its games."""
        return self.standings[0].win_rate

    @property
    def interval(self) -> tuple[float, float]:
        """This is the 95% interval of `win_rate`."""
        return self.standings[0].interval

    def ranked(self) -> list[Standing]:
        """Return a tournament's standings with the best rating first, or a match's as they are."""
        return sorted(self.standings, key=lambda standing: -(standing.rating or 0))

    def to_dict(self) -> Json:
        """Return everything as JSON values, with what it takes to repeat the games."""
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
        """Return CSV with a row for each policy. The seed, the rules and the versions stand in every row."""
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
