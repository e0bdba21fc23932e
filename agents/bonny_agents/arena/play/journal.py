"""A match's finished deals in a file, from which it can go on.

The file is JSON lines: the match's settings, and then the tally of each deal. Lines are only ever added.
Format 2 has no moves. Format 1 also has up to 16 deals on a line, no checksums, and of its policies only the weights.
"""

import contextlib
import dataclasses
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bonny_agents.arena.luck.judge import Judge
from bonny_agents.arena.play import deals, first_deals
from bonny_agents.arena.play.block import BLOCK, Block
from bonny_agents.arena.play.first_deals import StoredPart
from bonny_agents.arena.play.identity import Identity, IdentityError
from bonny_agents.arena.play.journal_lines import line_of, tally_in
from bonny_agents.arena.play.tally import Tally
from bonny_env import PolicyError, Rules
from bonny_env.policy import AnyPolicy, digest_of, info_of
from bonny_env.support import Json, PathLike, checks, files

FORMAT = 3
#: Deals that are played together, and so the most that a crash can cost.
PART = 16
MAX_DEALS = 1_000_000


def play(
    path: Path, blocks: Iterable[Block], policies: Sequence[AnyPolicy], progress: deals.OnGames | None
) -> Iterator[Tally]:
    """The tallies of all deals, in order: from the file, or else played now and added to it."""
    journal = None
    for block in blocks:
        journal = journal or _Journal(path, block, policies)
        first = 0
        while first < block.deals:
            if (found := journal.find(block, first)) is not None:
                tallies = [found]
                if progress:
                    progress(found.outcomes.total() * block.games_per_deal)
            else:
                tallies = journal.play(block, first, progress)
            for tally in tallies:
                first += tally.outcomes.total()
                yield tally if block.keeps_outcomes else dataclasses.replace(tally, shares=[])


def claim(path: Path) -> contextlib.AbstractContextManager[object]:
    """For one writer, until the end of the `with`. A journal that cannot be written needs no lock."""
    target = Path(os.path.realpath(path))
    if not os.access(target if target.exists() else target.parent, os.W_OK) or (path.exists() and not path.is_file()):
        return contextlib.nullcontext()
    return files.exclusive(target.with_name(f".{target.name}.lock"), f"another match is using the journal {path}")


def judge_in(path: PathLike) -> object:
    """The name of the judge with which this journal began. Its match goes on with that, whichever is the default."""
    path = files.as_path(path)
    first = next((text for text in files.read_lines(path) if text.strip()), "") if path.is_file() else ""
    judge = _parsed(first).get("judge")
    return judge[0] if isinstance(judge, list) and judge else None


class _Journal:
    def __init__(self, path: Path, block: Block, policies: Sequence[AnyPolicy]) -> None:
        self._path, self._policies = path, policies
        self._infos = [info_of(policy) for policy in policies]
        #: By the number of its first deal and its number of deals: a line's number and its text.
        self._lines: dict[int, dict[int, tuple[int, str]]] = defaultdict(dict)
        #: The deals whose lines have moves, and the parts that those are of.
        self._firsts_with_moves: list[int] = []
        self._with_moves: list[StoredPart] = []
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is no regular file, and a journal must be read again: name another")
        with self._naming_the_file():
            self._header = self._read() if path.exists() else {}
            if not self._lines:
                self._begin(block)
            #: It ties each line to this match, whatever fields `Rules` may gain.
            self._match = digest_of([block.rules.differences(Rules()), block.seed, self._header.get("identities")])
            if self._lines:
                self._check_settings(block)
                self._check_policies(dataclasses.replace(block, recorded=0))

    def find(self, block: Block, first: int) -> Tally | None:
        """The most deals of the block, from this one on, that one line has."""
        lines = self._lines.get(_number(block, first), {})
        count = max((count for count in lines if first + count <= block.deals), default=0)
        if not count:
            return None
        part = block.part(first, count)
        with self._naming_the_file():
            tally = self._tally(*lines[count], part)
        if len(tally.games) < part.recorded * part.games_per_deal:
            raise ValueError(f"{self._path} has deals that were played without record, and so has no replays of them")
        return tally

    def play(self, block: Block, first: int, progress: deals.OnGames | None) -> list[Tally]:
        """The missing deals from this one on, as far as they are played together."""
        stop = min(first - first % PART + PART, block.deals)
        stop = next((deal for deal in range(first + 1, stop) if _number(block, deal) in self._lines), stop)
        part = block.part(first, stop - first)
        keeps_moves = block.index == 0 and any(
            self._lacks_moves(int(index)) for index in np.unique(part.lineup_of_each_deal())
        )
        tallies = deals.play_apart(dataclasses.replace(part, keeps_moves=keeps_moves), self._policies, progress)
        if keeps_moves:
            self._with_moves.append(StoredPart(part, tallies[0]))
        with files.side_output("the match's journal"):
            self._add([{"part": [_number(block, deal), 1]} | line_of(each) for deal, each in enumerate(tallies, first)])
        return tallies

    def _lacks_moves(self, index: int) -> bool:
        if self._header["format"] < FORMAT or (info := self._infos[index]).digest or not info.repeatable:
            return False
        return sum(part.block.deals_with(index) for part in self._with_moves) < first_deals.CHECKED_DEALS

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except PolicyError:
            raise
        except IdentityError as error:
            raise ValueError(f"{self._path}: {error}. Otherwise name another journal") from None
        except ValueError as error:
            raise ValueError(f"{self._path}: {error}") from None

    def _begin(self, block: Block) -> None:
        self._header = {"kind": "journal", "format": FORMAT, "rules": block.rules.to_dict(), **_settings(block)}
        self._header["policies"] = [info.name for info in self._infos]
        self._header["identities"] = [Identity.of(info).to_dict() for info in self._infos]
        files.write_atomically(self._path, json.dumps(self._header).encode())

    def _add(self, lines: list[Json]) -> None:
        if not files.encoding_of(self._path).startswith("utf-8"):
            files.write_atomically(self._path, "\n".join(files.read_lines(self._path)).encode())
        with self._path.open("a", encoding="utf-8") as file:
            for line in lines:  # each begins with its line break, so that one which was cut short ends there
                file.write("\n" + json.dumps(line | {"check": self._checksum(line)}, separators=(",", ":")))
            file.flush()
            os.fsync(file.fileno())

    def _checksum(self, line: Json) -> str:
        return digest_of([self._match, {key: value for key, value in line.items() if key != "check"}])

    def _read(self) -> Json:
        """Returns the first line."""
        texts = ((number, text) for number, text in enumerate(files.read_lines(self._path), 1) if text.strip())
        if (first := next(texts, None)) is None:
            return {}
        header = _parsed(first[1])
        if header.get("kind") != "journal":
            raise ValueError("this is no match's journal: name another file")
        checks.format_version("journal", header.get("format"), FORMAT)
        for number, text in texts:
            match line := _parsed(text):
                case {"part": [int(deal), int(count)]} if count > 0:
                    self._lines[deal].setdefault(count, (number, text))
                    if "moves" in line:
                        self._firsts_with_moves.append(deal)
        return header

    def _tally(self, number: int, text: str, part: Block) -> Tally:
        line = _parsed(text)
        try:
            if ("check" in line or self._header["format"] > 1) and line["check"] != self._checksum(line):
                raise ValueError("it was changed, or is from another match")
            return tally_in(line, part, len(self._policies))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"line {number} is damaged ({error}): delete it to play it again") from None

    def _check_settings(self, block: Block) -> None:
        header = self._header
        changed = list(Rules.from_dict(header.get("rules", "none")).differences(block.rules))
        changed += [key for key in ("seed", "tables") if header.get(key) != _settings(block)[key]]
        if header.get("series", 1) != block.series:
            changed.append("series")
        if not _is_judge(header.get("judge"), block.judge):
            changed.append("judge")
        if changed:
            raise ValueError(f"it is the journal of another match, which differs in: {', '.join(changed)}")

    def _check_policies(self, block: Block) -> None:
        """Raise `IdentityError` unless each is known to be the one that played the stored deals."""
        identities = self._identities()
        doubted = [index for index, stored in enumerate(identities) if stored.needs_playing(self._infos[index])]
        for first in self._firsts_with_moves:
            _, tally = self._line_at(block, first)
            self._with_moves.append(StoredPart(block.part(first, len(tally.moves)), tally))

        can_ask_all = all(old.repeatable and new.repeatable for old, new in zip(identities, self._infos, strict=True))
        for index in doubted:
            stored = identities[index]
            if parts := list(first_deals.first_with(index, self._with_moves)):
                first_deals.check_moves(self._policies, index, stored, parts)
            elif not (parts := list(first_deals.first_with(index, self._parts(block)))):
                continue  # it has not sat yet
            elif can_ask_all:
                first_deals.check_results(self._policies, index, stored, parts)
            elif stored.settings is None:
                stored.check_name(self._infos[index])

    def _identities(self) -> list[Identity]:
        names = self._header.get("policies")
        stored = self._header.get("identities" if self._header["format"] > 1 else "weights")
        if not (isinstance(names, list) and isinstance(stored, list) and len(names) == len(stored) == len(self._infos)):
            raise ValueError("its first line is damaged")
        return list(map(Identity.from_stored, names, stored))

    def _line_at(self, block: Block, first: int) -> StoredPart:
        part = block.part(first, max(self._lines[first]))
        return StoredPart(part, self._tally(*self._lines[first][part.deals], part))

    def _parts(self, block: Block) -> Iterator[StoredPart]:
        """Those of the first block. Only the first line of a part counts the policies' decisions."""
        begin, end, total = 0, 0, None
        for first in sorted(deal for deal in self._lines if deal < BLOCK):
            if first < end:  # format 1 may have a deal twice
                continue
            line, tally = self._line_at(block, first)
            if total is not None and first == end and not tally.decisions.any():
                total.add(tally)
            else:
                if total is not None:
                    yield StoredPart(block.part(begin, end - begin), total)
                begin, total = first, tally
            end = first + line.deals
        if total is not None:
            yield StoredPart(block.part(begin, end - begin), total)


def _settings(block: Block) -> dict[str, object]:
    judge = block.judge and [block.judge.name, info_of(block.judge).digest]
    return {"seed": block.seed, "tables": block.lineups.tolist(), "judge": judge} | (
        {"series": block.series} if block.series > 1 else {}
    )


def _is_judge(stored: object, judge: Judge | None) -> bool:
    """A judge's file is known by its digest, wherever it lies. Up to format 2, that is the digest of its weights."""
    if judge is None or not isinstance(stored, list):
        return judge is None and stored is None
    info = info_of(judge)
    if info.settings is None:
        return stored == [info.name, None]
    return stored[1:] in ([info.digest], [info.settings["weights"]])


def _number(block: Block, deal: int) -> int:
    return block.index * BLOCK + deal


def _parsed(text: str) -> Json:
    """A line that a crash has cut short holds nothing, and its deals are played again."""
    try:
        line = files.parse_json(text)
    except ValueError:
        return {}
    return line if isinstance(line, dict) else {}
