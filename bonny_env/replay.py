"""Recorded games. A replay holds every chance outcome, so it does not depend on the generator."""

from __future__ import annotations

import itertools
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bonny_env.components import seat_name
from bonny_env.game import Game
from bonny_env.history import Event
from bonny_env.rules import Rules
from bonny_env.support import Json, PathLike, checks, files, real

#: A replay is written in the oldest format that has all its keys.
FORMAT = 3
_FORMAT_OF_KEY = {"truncated": 2, "invalid_rates": 2, "digests": 3, "series_id": 3}
MAX_MOVES = 100_000
MAX_NAME = 200
_KEYS = ("kind", "format", "rules", "names", "start", "forfeit", *_FORMAT_OF_KEY, "length", "moves")
#: What a move's check covers. This list is part of the format.
_CHECKED = (
    *("phase", "turn", "active", "to_act", "coins", "dice", "hands", "discard"),
    *("faces", "thrown", "bombs", "card_played", "pending", "shielded", "winner"),
)


class RecordedMove(NamedTuple):
    """An action and the chance outcomes that follow it. Move 0 is the set-up, and has no action."""

    action: int | None
    outcomes: tuple[int, ...]
    #: A checksum of the action and the position after it, so that a changed move is found where it is.
    check: str | None = None


class Frame(NamedTuple):
    """A move's events, with nothing hidden, and the game after them."""

    events: list[Event]
    game: Game


@dataclass(frozen=True)
class Replay:
    """A replay is a recorded game, with every action and chance outcome. It can have up to 100,000 moves."""

    #: The game had these rules.
    rules: Rules
    #: These name who sat in each seat.
    names: tuple[str, ...]
    #: The game began from this position, or with None from the deal.
    start: Json | None
    #: These are its moves, of which the first is the set-up. `frames` gives their events.
    moves: tuple[RecordedMove, ...]
    #: This seat, if any, ended the game with an illegal action after the last move.
    forfeit: int | None = None
    #: This says whether an env's limit on steps cut the game off after the last move.
    truncated: bool = False
    #: For each seat with a language model, this is the share of its choices that got the default move.
    invalid_rates: tuple[float | None, ...] = ()
    #: For each seat, this tells its policy from others of that name. It is None where only the name is known.
    digests: tuple[str | None, ...] = ()
    #: The games of one series of a match share this, in all rotations.
    series_id: str | None = None

    @classmethod
    def of(
        cls,
        game: Game,
        names: Sequence[str] | None = None,
        forfeit: int | None = None,
        *,
        truncated: bool = False,
        invalid_rates: Sequence[float | None] = (),
        digests: Sequence[str | None] = (),
        series_id: str | None = None,
    ) -> Replay:
        """Return the replay of a game that was made with `record=True`, finished or not."""
        groups: list[tuple[int | None, list[int]]] = [(None, [])]
        for event in game.events():
            assert event.id is not None
            if event.kind == "action":
                groups.append((event.id, []))
            else:
                groups[-1][1].append(event.id)
        start = game.start and {key: value for key, value in game.start.items() if key not in ("luck", "rules")}
        moves = tuple(RecordedMove(action, tuple(outcomes)) for action, outcomes in groups)
        plain = cls(game.rules, _names(names, game.rules), start, moves)
        checked = (move._replace(check=_check(move, now)) for move, now in zip(moves, plain._play(False), strict=True))
        by_seat = _by_seat({"invalid_rates": invalid_rates, "digests": digests}, game.rules)
        truncated = truncated and not game.is_over
        return cls(plain.rules, plain.names, start, tuple(checked), forfeit, truncated, series_id=series_id, **by_seat)

    @classmethod
    def load(cls, path: PathLike) -> Replay:
        """Read a file and play it through. `ValueError` names the first bad move."""
        text = files.read_text(path)
        try:
            return cls.from_dict(files.parse_json(text))
        except json.JSONDecodeError as error:
            place = _place_of_damage(text[: error.pos])
            raise ValueError(f"{path}: {place}: {error}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_dict(cls, data: object) -> Replay:
        """Read what `to_dict` gives."""
        if checks.entry(data, "moves") is None:
            raise ValueError("this is not a replay: it has no moves")
        checks.format_version("replay", checks.entry(data, "format", FORMAT), FORMAT)
        data = checks.known_keys("replay key", data, _KEYS)
        checks.one_of("kind", data.get("kind", "replay"), ["replay"])
        rules, listed, start = Rules.from_dict(data.get("rules", {})), data["moves"], data.get("start")
        if not isinstance(listed, list) or not 1 <= len(listed) <= MAX_MOVES:
            raise ValueError(f"moves must be a list of 1 to {MAX_MOVES:,} moves")
        if not isinstance(start, dict | None):
            raise ValueError("start must be a position, or null")
        forfeit = data.get("forfeit")
        forfeit = None if forfeit is None else checks.whole_number("forfeit", forfeit, 0, rules.num_players - 1)
        moves = tuple(itertools.starmap(_move, enumerate(listed)))
        truncated = checks.flag("truncated", data.get("truncated", False))
        series_id = None if data.get("series_id") is None else checks.text("series_id", data["series_id"])
        names, by_seat = _names(data.get("names"), rules), _by_seat(data, rules)
        replay = cls(rules, names, start, moves, forfeit, truncated, series_id=series_id, **by_seat)
        for _ in replay._play(False):
            pass
        length = checks.whole_number("length", data.get("length", len(listed)), 1, MAX_MOVES)
        if length != len(listed):
            fault = "missing" if length > len(listed) else "one too many"
            raise ValueError(f"move {min(length, len(listed))} is {fault}: the replay's length is {length}")
        return replay

    def to_dict(self) -> Json:
        """Return the replay as JSON values."""
        moves = [[move.action, list(move.outcomes), *([move.check] if move.check else [])] for move in self.moves]
        by_seat = {"invalid_rates": list(self.invalid_rates), "digests": list(self.digests)}
        newer = {"truncated": self.truncated, **by_seat, "series_id": self.series_id}
        newer = {key: value for key, value in newer.items() if value}
        version = max((_FORMAT_OF_KEY[key] for key in newer), default=1)
        head = {"kind": "replay", "format": version, "rules": self.rules.to_stored()}
        table = {"names": list(self.names), "start": self.start, "forfeit": self.forfeit}
        return head | table | newer | {"length": len(moves), "moves": moves}

    def to_json(self) -> str:
        """Return the replay as JSON, with one move on each line."""
        data = self.to_dict()
        moves = ",\n".join(json.dumps(move, separators=(",", ":")) for move in data.pop("moves"))
        head = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in data.items())
        return f'{{\n{head}"moves": [\n{moves}\n]}}\n'

    def save(self, path: PathLike) -> None:
        """Write the replay to this file, whole or not at all."""
        files.write_atomically(path, self.to_json().encode())

    def save_in(self, folder: PathLike) -> Path:
        """Save it as a new `game-N.json`, whose number goes on from the highest in the folder."""
        return next(save_numbered([self], folder))

    def game(self) -> Game:
        """Return the game after the last move, with its history. Its chance is explicit."""
        *_, last = self.follow()
        return last

    def follow(self) -> Iterator[Game]:
        """Yield the same game object after each move, with its history."""
        return self._play(True)

    def frames(self) -> Iterator[Frame]:
        """Yield a pair for each move: its events with nothing hidden, and the game after them."""
        told = 0
        for game in self.follow():
            events = game.events(since=told)
            told += len(events)
            yield Frame(events, Game.from_positions(game.to_positions(), explicit_chance=True))

    def _play(self, record: bool) -> Iterator[Game]:
        """The one game, after each move."""
        if len(self.moves) > MAX_MOVES:
            raise ValueError(f"a replay holds at most {MAX_MOVES:,} moves")
        if self.start is None:
            game = Game(self.rules, 0, explicit_chance=True, record=record)
        else:
            start = checks.with_entry(self.start, "rules", self.rules.to_dict())
            game = Game.from_dict(start, 0, explicit_chance=True, record=record)
        for index, move in enumerate(self.moves):
            try:
                if move.action is not None:
                    game.step(move.action)
                for outcome in move.outcomes:
                    game.apply_chance(outcome)
                if game.is_chance:
                    raise ValueError("a chance outcome is missing")
                if move.check is not None and move.check.lower() != _check(move, game):
                    raise ValueError("it does not lead to the position that was recorded")
            except ValueError as error:
                raise ValueError(f"move {index} is wrong: {error}") from None
            yield game


def save_numbered(replays: Iterable[Replay], folder: PathLike, reuse: bool = False) -> Iterator[Path]:
    """Save each as a new `game-N.json` in the folder, as it is taken from the result.

    With `reuse`, a file there that holds the same game between the same names already serves for it, once.
    """
    contents = (replay.to_json().encode() for replay in replays)
    return files.write_numbered(folder, "game", ".json", contents, _without_digests if reuse else None)


def _without_digests(content: bytes) -> bytes:
    return re.sub(rb'(?m)^"(format|digests)": .*\n', b"", content)


def _place_of_damage(readable: str) -> str:
    _, found, moves = readable.lower().partition('"moves"')
    if not found or moves.count("[") <= moves.count("]"):
        return "this is not valid JSON"
    whole_moves = moves.count("]") // 2  # each closes its outcomes, and then itself
    return f"move {whole_moves} is cut off or damaged"


def _check(move: RecordedMove, game: Game) -> str:
    position = game.to_dict()
    facts = [move.action, list(move.outcomes), *(position[key] for key in _CHECKED)]
    if move.action is None:
        facts.append(sorted(game.rules.differences(Rules()).items()))
    return f"{zlib.crc32(json.dumps(facts).encode()):08x}"


def _move(index: int, entry: object) -> RecordedMove:
    action, outcomes, check = [*entry, None][:3] if isinstance(entry, list) and len(entry) in (2, 3) else (None,) * 3
    has_action = type(action) is int if index else action is None
    if not (has_action and isinstance(outcomes, list) and isinstance(check, str | None)):
        shape = "[action, [outcomes], check]" if index else "[null, [outcomes], check]"
        raise ValueError(f"move {index} is wrong: expected {shape}, not {checks.shown(entry)}")
    return RecordedMove(action, tuple(outcomes), check)


def _by_seat(data: Mapping[str, object], rules: Rules) -> dict[str, tuple[Any, ...]]:
    """The fields that have a value or None for each seat, and are left empty if no seat has one."""
    fields = {}
    for key, what, check in (("invalid_rates", "a share", real(0, 1)), ("digests", "a text", checks.text)):
        values = data.get(key, ())
        if not isinstance(values, list | tuple) or len(values) not in (0, rules.num_players):
            raise ValueError(f"{key} must be a list with {what} or null for each seat, not {checks.shown(values)}")
        if any(value is not None for value in values):
            fields[key] = tuple(None if value is None else check(f"each of {key}", value) for value in values)
    return fields


def _names(names: object, rules: Rules) -> tuple[str, ...]:
    if names is None:
        return tuple(map(seat_name, range(rules.num_players)))
    if (
        not isinstance(names, list | tuple)
        or len(names) != rules.num_players
        or not all(isinstance(name, str) for name in names)
    ):
        raise ValueError(f"names must be a list of {rules.num_players} texts, not {checks.shown(names)}")
    return tuple(name[:MAX_NAME] for name in names)
