"""Rates whoever played a folder of replays, people too."""

import dataclasses
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.conditions import Played, by_label
from bonny_agents.arena.luck.judge import Judge, JudgeLike, load_judge
from bonny_agents.arena.luck.move_luck import luck_by_move, positions_of
from bonny_agents.arena.results import Adjusted, as_percent
from bonny_agents.arena.review.chance_curve import ChanceEstimator
from bonny_env import Replay, Rules
from bonny_env.render.move_log import unanswered
from bonny_env.rules import as_rules
from bonny_env.support import Array, Json, PathLike, as_path, distinct_labels, one_line

#: A name, and the digest that a replay has with it.
_Player = tuple[str, str | None]


@dataclasses.dataclass(frozen=True)
class Record:
    """How the seats of one policy or person did."""

    name: str
    seats_filled: int
    win_rate: float
    #: 95%.
    interval: tuple[float, float]
    adjusted: Adjusted
    #: For a language model, the share of its choices at which the default move was played.
    invalid_rate: float | None


@dataclasses.dataclass(frozen=True)
class Records(Played):
    """`rate_replays` returns this. Its `games` are those that were played to their end, and it has no seed."""

    #: By name, each player has `seats_filled`, `win_rate`, `interval`, `adjusted` and `invalid_rate`. A second policy
    #: of one name is called "name (2)".
    players: dict[str, Record]
    #: So many games were left or forfeited. They count by each seat's chance to win there.
    unfinished: int
    #: So many replays were left out, since they have other rules than those asked for.
    other_rules: int

    def to_dict(self) -> Json:
        """Return everything as JSON values."""
        players = [vars(each) | {"adjusted": each.adjusted.to_dict()} for each in self.players.values()]
        return vars(self) | self._settings() | {"players": players}

    def __str__(self) -> str:
        lines = [
            f"{one_line(each.name)}: {as_percent(each.win_rate, each.interval)}, "
            f"and without luck {as_percent(each.adjusted.win_rate, each.adjusted.interval)}"
            + ("" if each.invalid_rate is None else f", {unanswered(each.invalid_rate)}")
            for each in self.players.values()
        ]
        lines.append(dataclasses.replace(self, games=self.games + self.unfinished)._conditions())
        if self.unfinished:
            lines.append(f"Unfinished games count by the chances at their last move: {self.unfinished:,}.")
        if self.other_rules:
            lines.append(f"Replays under other rules were left out: {self.other_rules:,}.")
        return "\n".join(lines)


def rate_replays(
    replays: PathLike | Iterable[Replay],
    judge: JudgeLike = True,
    *,
    rules: Rules | None = None,
    progress: Callable[[int], object] | None = None,
) -> Records:
    """Rate each player in a folder's `*.json` replays, both plainly and with the luck taken out, and return `Records`.

    Seats count together if they have the same name and the same digest. A policy of your own counts by the name that
    you gave it, and without one as another player in each recording. Replays from release 0.3 or earlier have only
    names. The person at the table is named "you". Games that begin alike count as one deal, and so do the games of a
    series.

    A game that was left unfinished counts by each seat's chance to win at its last move, so leaving a lost game gains
    nothing. A forfeit is a loss, and the other seats share the win in proportion to their chances.

    Args:
        judge: This is as `adjust` is in `match`.
        rules: Only the replays under these are rated. Without them, all must have the same rules.
    """
    if isinstance(replays, str | os.PathLike):
        replays = map(Replay.load, replay_files(replays))
    sums, other_rules = None if rules is None else _Sums(as_rules(rules), judge), 0
    for replay in replays:
        sums = sums or _Sums(replay.rules, judge)
        if replay.rules == sums.rules:
            sums.add(replay)
        elif rules is None:
            raise _mixed(sums.rules, replay.rules)
        else:
            other_rules += 1
        if progress:
            progress(1)
    if sums is None or not sums.counts:
        raise ValueError(
            "there is no replay to rate" + (f": all {other_rules:,} have other rules" if other_rules else "")
        )
    players = sums.by_name()
    return Records(
        players,
        sums.counts["unfinished"],
        other_rules,
        rules=sums.rules,
        seed=None,
        games=sums.counts["games"],
        truncated=sums.counts["truncated"],
        invalid_rates=by_label(players, (each.invalid_rate for each in players.values())),
    )


def replay_files(folder: PathLike) -> list[os.PathLike[str]]:
    paths = sorted(as_path(folder).iterdir())
    return [path for path in paths if path.suffix.lower() == ".json" and not path.name.startswith(".")]


class _Sums:
    """Over the replays of one set of rules."""

    def __init__(self, rules: Rules, judge: JudgeLike) -> None:
        self.rules = rules
        self.counts = Counter[str]()
        self._judge: Judge = load_judge(judge, rules)
        #: For each player and deal: its seats, its wins and its luck.
        self._deals: dict[_Player, dict[object, Array]] = defaultdict(lambda: defaultdict(lambda: np.zeros(3)))
        #: For each language model: its invalid rate in each game, and its choices there.
        self._invalid: dict[_Player, list[tuple[float, int]]] = defaultdict(list)

    def add(self, replay: Replay) -> None:
        chances, luck = luck_by_move(replay, positions_of(replay), self._judge)
        last = replay.game()
        result = chances[-1] if last.is_over else ChanceEstimator(replay, self._judge).at_the_end()
        has_ended = last.is_over or replay.truncated
        self.counts["games" if has_ended else "unfinished"] += 1
        self.counts["truncated"] += has_ended and last.winner is None
        # Games with one seed have one set-up. Where that has no chance in it, each game counts as its own deal.
        deal = replay.series_id or replay.moves[0].outcomes or self.counts.total()
        players = list(itertools.zip_longest(replay.names, replay.digests))
        for player, won, lucky in zip(players, result, luck.sum(axis=0), strict=True):
            self._deals[player][deal] += (1, won, lucky)
        if replay.invalid_rates:
            choices = Counter(game.to_act for game in replay.follow() if len(game.legal_actions()) > 1)
            for seat, rate in enumerate(replay.invalid_rates):
                if rate is not None:
                    self._invalid[players[seat]].append((rate, choices[seat]))

    def by_name(self) -> dict[str, Record]:
        labels = distinct_labels(name for name, _ in self._deals)
        return {label: self._record(label, player) for label, player in zip(labels, self._deals, strict=True)}

    def _record(self, name: str, player: _Player) -> Record:
        seats, wins, luck = np.array(list(self._deals[player].values())).T
        rate = float((wins - luck).sum() / seats.sum())
        distances = (wins - luck - rate * seats) / seats.mean()
        adjusted = Adjusted(
            statistics.as_share(rate),
            statistics.mean_interval(rate, float(distances @ distances), len(seats)),
            self._judge.name,
        )
        interval = statistics.win_interval(wins, seats, np.ones(len(seats)))
        invalid = None
        if player in self._invalid:
            rates, choices = np.array(self._invalid[player]).T
            invalid = float(rates @ choices / max(choices.sum(), 1))
        return Record(name, int(seats.sum()), float(wins.sum() / seats.sum()), interval, adjusted, invalid)


def _mixed(first: Rules, other: Rules) -> ValueError:
    theirs = other.to_dict()
    changes = "; ".join(f"{key} {value} and {theirs[key]}" for key, value in first.differences(other).items())
    what = "rules" if first.num_players == other.num_players else "numbers of players"
    return ValueError(
        f"these replays have different {what} ({changes}): "
        "choose which to rate with rules=, or with flags such as --players and --target-coins"
    )
