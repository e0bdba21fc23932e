"""Rates whoever played a folder of replays, people too."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.judge import Judge, JudgeLike, load_judge
from bonny_agents.arena.luck import Course, luck_by_move
from bonny_agents.arena.results import Adjusted, as_percent
from bonny_env import Replay
from bonny_env.engine import NOBODY, Array
from bonny_env.formats.files import as_path

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """How the seats with one name did."""

    name: str
    seats_filled: int
    win_rate: float
    #: 95%.
    interval: tuple[float, float]
    adjusted: Adjusted


@dataclass(frozen=True)
class Records:
    """What `rate_replays` found."""

    #: By name, in the order in which they first sat.
    players: dict[str, Record]
    games: int
    #: Games that were left or forfeited. They are not counted, which flatters whoever leaves when behind.
    unfinished: int

    def to_dict(self) -> dict[str, Any]:
        players = [vars(each) | {"adjusted": each.adjusted.to_dict()} for each in self.players.values()]
        return {"format": FORMAT, "games": self.games, "unfinished": self.unfinished, "players": players}

    def __str__(self) -> str:
        lines = [
            f"{each.name}: {as_percent(each.win_rate, each.interval)}, "
            f"and without luck {as_percent(each.adjusted.win_rate, each.adjusted.interval)}"
            for each in self.players.values()
        ]
        return "\n".join([*lines, f"{self.games:,} games, and {self.unfinished:,} unfinished ones left out"])


def rate_replays(
    replays: str | os.PathLike[str] | Iterable[Replay],
    judge: JudgeLike = True,
    *,
    progress: Callable[[int], object] | None = None,
) -> Records:
    """Each name's win rate in a folder's `*.json` replays, as it was and with the luck taken out.

    Games that begin alike count as one deal, as those of a recorded match do. All need one number of players.
    """
    if isinstance(replays, str | os.PathLike):
        replays = map(Replay.load, replay_files(replays))
    #: For each name and deal: its seats, its wins and its luck.
    sums: dict[str, dict[object, Array]] = defaultdict(lambda: defaultdict(lambda: np.zeros(3)))
    judges: dict[Any, Judge] = {}
    games = unfinished = 0
    for replay in replays:
        rules, course = replay.rules, Course.of(replay)
        if rules not in judges:
            if any(known.num_players != rules.num_players for known in judges):
                raise ValueError("these replays have different numbers of players: rate each number by itself")
            judges[rules] = load_judge(judge, rules)
        if course.games["to_act"][-1] != NOBODY:
            unfinished += 1
        else:
            games += 1
            chances, luck = luck_by_move(replay, course, judges[rules])
            deal = _deal_of(replay, games)
            for name, won, lucky in zip(replay.names, chances[-1], luck.sum(axis=0), strict=True):
                sums[name][deal] += (1, won, lucky)
        if progress:
            progress(1)
    if not games:
        raise ValueError("there is no finished game among these replays")
    judge_name = next(iter(judges.values())).name
    players = {name: _record(name, np.array(list(deals.values())), judge_name) for name, deals in sums.items()}
    return Records(players, games, unfinished)


def replay_files(folder: str | os.PathLike[str]) -> list[os.PathLike[str]]:
    paths = sorted(as_path(folder).iterdir())
    return [path for path in paths if path.suffix.lower() == ".json" and not path.name.startswith(".")]


def _deal_of(replay: Replay, number: int) -> object:
    """Games with one seed have one set-up. Where that has no chance in it, each game counts as its own deal."""
    return replay.moves[0].outcomes or number


def _record(name: str, deals: Array, judge: str) -> Record:
    seats, wins, luck = deals.T
    rate = float((wins - luck).sum() / seats.sum())
    distances = (wins - luck - rate * seats) / seats.mean()
    adjusted = Adjusted(rate, statistics.mean_interval(rate, float(distances @ distances), len(deals)), judge)
    interval = statistics.win_interval(wins, seats, np.ones(len(deals)))
    return Record(name, int(seats.sum()), float(wins.sum() / seats.sum()), interval, adjusted)
