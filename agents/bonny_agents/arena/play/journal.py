"""A match's finished deals in a file, from which it can go on.

The file is JSON lines: the match's settings, and then the tally of each deal. Lines are only ever added.
Format 1 has up to 16 deals on a line, no checksums, and no identities of the policies.
"""

import contextlib
import dataclasses
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bonny_agents.arena.play import deals, identity
from bonny_agents.arena.play.block import BLOCK, Block
from bonny_agents.arena.play.identity import Identity
from bonny_agents.arena.play.journal_lines import Line, line_of, tally_in
from bonny_agents.arena.play.tally import Tally
from bonny_agents.policies.language.text_policy import TextPolicy
from bonny_agents.policies.search import Search
from bonny_env import PolicyError, Rules
from bonny_env.formats import files
from bonny_env.policy import AnyPolicy, has_chosen_name, name_of
from bonny_env.support import checks

FORMAT = 2
#: Deals that are played together, and so the most that a crash can cost.
PART = 16
MAX_DEALS = 1_000_000


def play(
    path: Path, blocks: Iterable[Block], policies: Sequence[AnyPolicy], progress: deals.OnGames | None
) -> Iterator[Tally]:
    """The tallies of all deals, in order: from the file, or else played now and added to it."""
    journal = None
    for block in blocks:
        journal, first = journal or _Journal(path, block, policies), 0
        while first < block.deals:
            if (found := journal.find(block, first)) is not None:
                tallies = [found]
                if progress:
                    progress(found.outcomes.total() * block.rules.num_players)
            else:
                tallies = journal.play(block, first, progress)
            for tally in tallies:
                first += tally.outcomes.total()
                yield tally if block.keeps_outcomes else dataclasses.replace(tally, shares=[])


def claim(path: Path) -> contextlib.AbstractContextManager[Any]:
    """For one writer, until the end of the `with`. A journal that cannot be written needs no lock."""
    target = Path(os.path.realpath(path))
    if not os.access(target if target.exists() else target.parent, os.W_OK) or (path.exists() and not path.is_file()):
        return contextlib.nullcontext()
    return files.exclusive(target.with_name(f".{target.name}.lock"), f"another match is using the journal {path}")


def has_judge(path: str | os.PathLike[str], name: str) -> bool:
    """Whether this journal was begun with that judge. Its match goes on with it, whichever is now the default."""
    path = files.as_path(path)
    first = next((text for text in files.read_lines(path) if text.strip()), "") if path.is_file() else ""
    judge = _parsed(first).get("judge")
    return isinstance(judge, list) and judge[:1] == [name]


class _Journal:
    def __init__(self, path: Path, block: Block, policies: Sequence[AnyPolicy]) -> None:
        self._path, self._policies = path, policies
        #: By the number of its first deal and its number of deals: a line's number and its text.
        self._lines: dict[int, dict[int, tuple[int, str]]] = defaultdict(dict)
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is no regular file, and a journal must be read again: name another")
        with self._naming_the_file():
            self._header = self._read() if path.exists() else {}
            if not self._lines:
                self._begin(block)
            #: It ties each line to this match, whatever fields `Rules` may gain.
            self._match = identity.digest(
                [block.rules.differences(Rules()), block.seed, self._header.get("identities")]
            )
            if self._lines:
                self._check(block)

    def find(self, block: Block, first: int) -> Tally | None:
        """The most deals of the block, from this one on, that one line has."""
        lines = self._lines.get(_number(block, first), {})
        count = max((count for count in lines if first + count <= block.deals), default=0)
        if not count:
            return None
        part = block.part(first, count)
        with self._naming_the_file():
            tally = self._tally(*lines[count], part)
        if len(tally.games) < part.recorded * part.rules.num_players:
            raise ValueError(f"{self._path} has deals that were played without record, and so has no replays of them")
        return tally

    def play(self, block: Block, first: int, progress: deals.OnGames | None) -> list[Tally]:
        """The missing deals from this one on, as far as they are played together."""
        stop = min(first - first % PART + PART, block.deals)
        stop = next((deal for deal in range(first + 1, stop) if _number(block, deal) in self._lines), stop)
        tallies = deals.play_apart(block.part(first, stop - first), self._policies, progress)
        with files.side_output("the match's journal"):
            self._add([{"part": [_number(block, deal), 1]} | line_of(each) for deal, each in enumerate(tallies, first)])
        return tallies

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except PolicyError:
            raise
        except identity.IdentityError as error:
            raise ValueError(f"{self._path}: {error}. Otherwise name another journal") from None
        except ValueError as error:
            raise ValueError(f"{self._path}: {error}") from None

    def _begin(self, block: Block) -> None:
        self._header = {"kind": "journal", "format": FORMAT, "rules": block.rules.to_dict(), **_settings(block)}
        self._header["policies"] = [name_of(each) for each in self._policies]
        self._header["identities"] = [Identity.of(each, block.rules).to_dict() for each in self._policies]
        files.write_atomically(self._path, json.dumps(self._header).encode())

    def _add(self, lines: list[Line]) -> None:
        if not files.encoding_of(self._path).startswith("utf-8"):
            files.write_atomically(self._path, "\n".join(files.read_lines(self._path)).encode())
        with self._path.open("a", encoding="utf-8") as file:
            for line in lines:  # each begins with its line break, so that one which was cut short ends there
                file.write("\n" + json.dumps(line | {"check": self._checksum(line)}, separators=(",", ":")))
            file.flush()
            os.fsync(file.fileno())

    def _checksum(self, line: Line) -> str:
        return identity.digest([self._match, {key: value for key, value in line.items() if key != "check"}])

    def _read(self) -> dict[str, Any]:
        """Returns the first line."""
        texts = ((number, text) for number, text in enumerate(files.read_lines(self._path), 1) if text.strip())
        if (first := next(texts, None)) is None:
            return {}
        header = _parsed(first[1])
        if header.get("kind") != "journal":
            raise ValueError("this is no match's journal: name another file")
        checks.format_version("journal", header.get("format"), FORMAT)
        for number, text in texts:
            match _parsed(text).get("part"):
                case [int(deal), int(count)] if count > 0:
                    self._lines[deal].setdefault(count, (number, text))
        return header

    def _tally(self, number: int, text: str, part: Block) -> Tally:
        line = _parsed(text)
        try:
            if ("check" in line or self._header["format"] > 1) and line["check"] != self._checksum(line):
                raise ValueError("it was changed, or is from another match")
            return tally_in(line, part, len(self._policies))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"line {number} is damaged ({error}): delete it to play it again") from None

    def _check(self, block: Block) -> None:
        """Raise `ValueError` unless the stored deals are known to be this match's."""
        header, policies = self._header, self._policies
        changed = list(Rules.from_dict(header.get("rules", "none")).differences(block.rules))
        changed += [key for key, value in _settings(block).items() if not _is_same(key, header.get(key), value)]
        if changed:
            raise ValueError(f"it is the journal of another match, which differs in: {', '.join(changed)}")
        names, described = header.get("policies"), header.get("identities" if header["format"] > 1 else "weights")
        if not all(isinstance(each, list) and len(each) == len(policies) for each in (names, described)):
            raise ValueError("its first line is damaged")
        if header["format"] == 1:
            return self._check_format_1(block)
        for stored, policy, name in zip(header["identities"], policies, header["policies"], strict=True):
            Identity.from_dict(stored).check(policy, block.rules, name)

    def _check_format_1(self, block: Block) -> None:
        """It has names and weights alone. Where those leave a doubt, its first deals must come out as they did."""
        doubted, header = [], self._header
        for policy, name, weights in zip(self._policies, header["policies"], header["weights"], strict=True):
            if name_of(policy) != name:
                raise identity.other_policy(policy, f"that was {name!r}")
            if getattr(policy, "digest", None) != weights:
                raise identity.other_policy(policy, "it differs in: weights")
            if isinstance(policy, Search) or identity.known_settings(policy, block.rules) is None:
                doubted.append(policy)
        count = min((n for n, (_, text) in self._lines.get(0, {}).items() if "check" not in _parsed(text)), default=0)
        if doubted and count and not any(isinstance(each, TextPolicy) for each in doubted):
            part = dataclasses.replace(block, recorded=0).part(0, count)
            stored = self._tally(*self._lines[0][count], part)
            again = _figures(deals.play(part, self._policies))
            if again == _figures(stored):
                return
            if again == _figures(deals.play(part, self._policies)):
                raise identity.other_policy(doubted[0], "the first deals come out differently")
        for policy in doubted:
            if not has_chosen_name(policy):
                raise identity.unknown_policy(policy)


def _settings(block: Block) -> dict[str, Any]:
    judge = block.judge and [block.judge.name, getattr(block.judge, "digest", None)]
    return {"seed": block.seed, "tables": block.lineups.tolist(), "judge": judge}


def _is_same(key: str, stored: Any, now: Any) -> bool:
    """A judge's file is known by its weights, wherever it lies."""
    if key == "judge" and now and now[1] and isinstance(stored, list):
        return bool(stored[1:] == now[1:])
    return bool(stored == now)


def _figures(tally: Tally) -> list[Any]:
    return [tally.counts.tolist(), tally.coins.tolist(), tally.outcomes]


def _number(block: Block, deal: int) -> int:
    return block.index * BLOCK + deal


def _parsed(text: str) -> dict[str, Any]:
    """A line that a crash has cut short holds nothing, and its deals are played again."""
    try:
        line = files.parse_json(text)
    except ValueError:
        return {}
    return line if isinstance(line, dict) else {}
