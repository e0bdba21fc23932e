"""A match's finished deals in a file, from which it can go on.

The file is JSON lines: the match's settings, and then the tally of each part. Lines are only ever added.
"""

import dataclasses
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bonny_agents.arena import deals
from bonny_agents.arena.tally import Tally
from bonny_env import Replay
from bonny_env.formats import files
from bonny_env.policy import AnyPolicy, name_of
from bonny_env.support import checks

FORMAT = 1
#: Deals that are played together, and so the most that a crash can cost.
PART = 16
MAX_DEALS = 1_000_000
_ARRAYS = ("counts", "coins", "seconds", "decisions", "seats", "wins", "defaults", "adjusted")


def play(
    path: Path, blocks: Iterable[deals.Block], policies: Sequence[AnyPolicy], progress: deals.OnGames | None
) -> Iterator[Tally]:
    """The tally of each part: from the file, or else played now and added to it."""
    journal = None
    for block in blocks:
        journal = journal or _Journal(path, block, policies)
        for part in dataclasses.replace(block, keeps_outcomes=True).parts(PART):
            tally = journal.find(part)
            if tally is None:
                tally = deals.play(part, policies, progress)
                with files.side_output("the match's journal"):
                    journal.add(part, tally)
            elif progress:
                progress(part.deals * part.rules.num_players)
            yield tally


class _Journal:
    def __init__(self, path: Path, block: deals.Block, policies: Sequence[AnyPolicy]) -> None:
        self._path, self._empty = path, Tally.empty(len(policies), block.rules.num_players)
        settings = {
            "rules": block.rules.to_dict(),
            "seed": block.seed,
            "policies": [name_of(each) for each in policies],
            "weights": [getattr(each, "digest", None) for each in policies],
            "tables": block.lineups.tolist(),
            "judge": block.judge and [block.judge.name, getattr(block.judge, "digest", None)],
        }
        if not path.exists() or not path.stat().st_size:
            files.write_atomically(path, json.dumps({"kind": "journal", "format": FORMAT} | settings).encode())
        self._lines: dict[tuple[int, ...], tuple[int, dict[str, Any]]] = {}
        try:
            self._read(json.loads(json.dumps(settings)))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def find(self, part: deals.Block) -> Tally | None:
        if _key(part) not in self._lines:
            return None
        number, line = self._lines[_key(part)]
        try:
            tally = self._tally(line, part)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{self._path}: line {number} is damaged ({error}): delete it to play it again") from None
        if len(tally.games) < part.recorded * part.rules.num_players:
            raise ValueError(f"{self._path} has deals that were played without record, and so has no replays of them")
        return tally

    def add(self, part: deals.Block, tally: Tally) -> None:
        line = {"part": _key(part), **{name: getattr(tally, name).tolist() for name in _ARRAYS}}
        line |= {"truncated": tally.truncated, "outcomes": list(tally.outcomes.items())}
        line |= {"shares": tally.shares[0].tolist()}
        line |= {"games": [(deal, Replay.of(game).to_dict(), sitters) for deal, game, sitters in tally.games]}
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(line, separators=(",", ":")))  # so that a line cut short ends there
            file.flush()
            os.fsync(file.fileno())

    def _read(self, settings: dict[str, Any]) -> None:
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = ((number, _parsed(text)) for number, text in enumerate(file, 1) if text.strip())
            _, header = next(lines, (0, {}))
            if header.get("kind") != "journal":
                raise ValueError("this is no match's journal: name another file")
            checks.format_version("journal", header.get("format"), FORMAT)
            if changed := [key for key in settings if header.get(key) != settings[key]]:
                raise ValueError(f"it is the journal of another match, which differs in: {', '.join(changed)}")
            for number, line in lines:
                if isinstance(line.get("part"), list) and all(type(each) is int for each in line["part"]):
                    self._lines.setdefault(tuple(line["part"]), (number, line))

    def _tally(self, line: dict[str, Any], part: deals.Block) -> Tally:
        likes, seats = vars(self._empty), part.rules.num_players
        arrays = {name: np.array(line[name], likes[name].dtype).reshape(likes[name].shape) for name in _ARRAYS}
        outcomes = Counter({tuple(map(int, outcome)): int(count) for outcome, count in line["outcomes"]})
        if outcomes.total() != part.deals or {len(each) for each in outcomes} != {2 * seats}:
            raise ValueError("its outcomes are not those of its deals")
        wanted = [each for each in line["games"] if each[0] < (part.first or 0) + part.recorded]
        games = [(deal, Replay.from_dict(replay).game(), sitters) for deal, replay, sitters in wanted]
        shares = np.array(line["shares"], float).reshape(part.deals, 2 + (part.judge is not None))
        return Tally(**arrays, truncated=int(line["truncated"]), outcomes=outcomes, games=games, shares=[shares])


def _key(part: deals.Block) -> tuple[int, ...]:
    return part.index * deals.BLOCK + (part.first or 0), part.deals


def _parsed(text: str) -> dict[str, Any]:
    """A line that a crash has cut short holds nothing, and its deals are played again."""
    try:
        line = files.parse_json(text)
    except ValueError:
        return {}
    return line if isinstance(line, dict) else {}
