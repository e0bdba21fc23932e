"""The tally of some deals as a line of a journal, and back. A line that contradicts itself is refused."""

from collections import Counter
from typing import Any

import numpy as np

from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.tally import RecordedGame, Tally
from bonny_agents.policies.drawn.descriptions import KINDS
from bonny_env import Replay
from bonny_env.support import Json

_ARRAYS = ("counts", "coins", "seconds", "decisions", "seats", "wins", "defaults", "adjusted")


def line_of(tally: Tally) -> Json:
    line = {name: getattr(tally, name).tolist() for name in _ARRAYS}
    line |= {"truncated": tally.truncated, "outcomes": list(tally.outcomes.items()), "shares": tally.shares[0].tolist()}
    line |= {name: list(counts.items()) for name in ("by_game", "by_habit") if (counts := getattr(tally, name))}
    if tally.moves:
        line["moves"] = [[game.hex() for game in rotations] for rotations in tally.moves]
    return line | {"games": [(each.deal, each.replay().to_dict(), each.lineup) for each in tally.games]}


def tally_in(line: Json, part: Block, policies: int) -> Tally:
    """With the games that this part records. It raises `KeyError`, `TypeError` or `ValueError` for a damaged line."""
    likes = vars(Tally.empty(policies, part.rules.num_players))
    arrays: Any = {name: np.array(line[name], likes[name].dtype).reshape(likes[name].shape) for name in _ARRAYS}
    shares = np.array(line["shares"], float).reshape(part.deals, 2 + (part.judge is not None))
    tally = Tally(**arrays, truncated=int(line["truncated"]), outcomes=_counter(line["outcomes"]), shares=[shares])
    tally.by_game = _counter(line["by_game"] if part.series > 1 else [])
    tally.by_habit = _counter(line.get("by_habit", []))
    tally.moves = [list(map(bytes.fromhex, rotations)) for rotations in line.get("moves", ())]
    _check_sums(tally, part)
    for deal, data, lineup in line["games"]:
        if deal < (part.first or 0) + part.recorded:
            replay = Replay.from_dict(data)
            tally.games.append(RecordedGame(deal, replay.game(), lineup, replay.invalid_rates))
    return tally


def _counter(items: Any) -> Counter[tuple[int, ...]]:
    return Counter({tuple(map(int, key)): int(count) for key, count in items})


def _check_sums(tally: Tally, part: Block) -> None:
    seats, policies, shares = part.rules.num_players, len(tally.seats), tally.shares[0]
    games = part.games_per_deal
    by_game = np.array(list(tally.by_game.elements()), int).reshape(-1, 3)
    if tally.outcomes.total() != part.deals or min(tally.outcomes.values()) < 1:
        raise ValueError("its outcomes are not those of its deals")
    lineups, wins = np.split(np.array(list(tally.outcomes.elements())).reshape(part.deals, 2 * seats), 2, axis=1)
    adjusted = shares[:, -1] * (part.judge is not None)
    agreements = {
        "outcomes": sorted(lineups.tolist()) == sorted(part.lineup_of_each_deal().tolist()) and wins.min() >= 0,
        "seats": np.array_equal(tally.seats.sum(axis=1), games * np.bincount(lineups.ravel(), minlength=policies)),
        "wins": np.array_equal(tally.wins.sum(axis=1), np.bincount(lineups.ravel(), wins.ravel(), policies))
        and ((tally.wins >= 0) & (tally.wins <= tally.seats)).all(),
        "truncated": 0 <= tally.truncated == games * part.deals - wins.sum(),
        "wins by game": part.series == 1
        or (
            sorted(by_game[:, 0]) == sorted([*range(part.series)] * part.deals)
            and by_game[:, 2].sum() == tally.wins[0].sum()
        ),
        "wins by habit": all(
            0 <= kind < len(KINDS)
            and chairs > 0
            and 0 <= won <= min(chairs * part.series, tally.wins[0].sum())
            and count > 0
            for (kind, chairs, won), count in tally.by_habit.items()
        ),
        "shares": np.allclose(games * shares[:, :2].sum(axis=0), [wins[:, 0].sum(), wins.sum()]),
        "adjusted": np.allclose(tally.adjusted, [adjusted.sum(), adjusted @ adjusted]),
        "defaults": ((tally.defaults[:, 0] >= 0) & (tally.defaults[:, 0] <= tally.defaults[:, 1])).all(),
        "counts": tally.counts.min() >= 0,
        "moves": all(len(rotations) == seats for rotations in tally.moves),
    }
    if wrong := [name for name, agrees in agreements.items() if not agrees]:
        raise ValueError(f"its {wrong[0]} do not agree with the rest")
