"""A position as plain JSON values, to and from the engine's record."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS, slots_in
from bonny_env.components import (
    ALL_SLOTS,
    DICE_PER_SEAT,
    NO_FACE,
    NOBODY,
    NUM_CARDS,
    NUM_COLOURS,
    SEAT_PHASES,
    STARTING_DICE,
    Card,
    Colour,
    Face,
    Named,
    Phase,
)
from bonny_env.engine import Positions
from bonny_env.rules import MAX_COPIES, Rules
from bonny_env.support import Json, Record, checks

FORMAT = 1
KEYS = (
    *("format", "rules", "phase", "turn", "active", "to_act", "coins", "dice", "hands", "discard"),
    *("faces", "thrown", "bombs", "card_played", "pending", "shielded", "winner", "luck"),
)


def write(games: Positions) -> Json:
    """The first of these positions."""
    game, rules = games.records[0], games.rules
    faces, seats = game["faces"].tolist(), rules.num_players
    return {
        "format": FORMAT,
        "rules": rules.to_dict(),
        "phase": Phase(game["phase"]).word,
        "turn": int(game["turn"]),
        "active": int(game["active"]),
        "to_act": _seat_or_none(game["to_act"]),
        "coins": game["coins"][:seats].tolist(),
        "dice": [_spell_out(Colour, counts) for counts in game["dice"][:seats]],
        "hands": [_spell_out(Card, counts) for counts in game["hands"][:seats]],
        "discard": _spell_out(Card, game["discard"]),
        "faces": None if NO_FACE in faces else [Face(face).word for face in faces],
        "thrown": list(slots_in(int(game["thrown"]))),
        "bombs": int(game["bombs"]),
        "card_played": bool(game["card_played"]),
        "pending": int(game["pending"]) or None,
        "shielded": list(slots_in(int(game["shielded"]))),
        "winner": _seat_or_none(game["winner"]),
        # The seed is text, for many JSON tools would round a number of 64 bits.
        "luck": {"seed": str(game["seed"]), "throws": int(game["throws"]), "draws": int(game["draws"])},
    }


def hide(position: Json, seat: int | None) -> Json:
    """What one seat, or with None an onlooker, can see of a position."""
    hands = position["hands"]
    public = {key: value for key, value in position.items() if key not in ("format", "rules", "hands", "luck")}
    return public | {
        "hand": None if seat is None else hands[seat],
        "hand_sizes": [len(hand) for hand in hands],
        "deck_size": sum(position["rules"]["deck"].values()) - sum(map(len, hands)) - len(position["discard"]),
    }


def read(data: Mapping[str, object], seed: int | None) -> Positions:
    """One checked position. What is wrong raises a `ValueError` that names the key."""
    # First, since a later format may have keys that are unknown here.
    checks.format_version("position", checks.entry(data, "format", FORMAT), FORMAT)
    data = checks.known_keys("position key", data, KEYS)
    with checks.errors_about("rules"):
        rules = Rules.from_dict(data.get("rules", {}))
    games = Positions.blank(rules)
    _read_turn(games.records[0], data, rules)
    _read_seats(games.records[0], data, rules)
    _read_chance(games.records[0], data.get("luck") if seed is None else None, seed)
    return games.checked()


def read_under(data: object, rules: Rules, seed: int | None) -> Positions:
    """A position inside an env: rules that it leaves out are the env's, and those that it gives must be."""
    games = read(with_rules(data, rules), seed)
    if games.rules != rules:
        raise ValueError(f"rules: the position's are not the env's: {games.rules.differences(rules)}")
    return games


def read_start(data: object, rules: Rules, seed: int | None) -> Positions:
    """The same, for a position that somebody is to play from."""
    games = read_under(data, rules, seed)
    if games.phase[0] == Phase.OVER:
        raise ValueError("phase: a game cannot start from a position that is over")
    return games


def with_rules(data: object, rules: Rules) -> Any:
    """The position, with these rules for any that it leaves out."""
    given = checks.entry(data, "rules", {})
    if not (isinstance(data, Mapping) and isinstance(given, Mapping)):
        return data  # `read` says what is wrong with it
    return checks.with_entry(data, "rules", rules.to_dict() | checks.known_keys("rule", given, rules.to_dict()))


def has_seed(data: object) -> bool:
    """Whether a position brings its own seed. Otherwise the env's seed must give it one."""
    return checks.entry(checks.entry(data, "luck"), "seed") is not None


def _read_turn(game: Record, data: Json, rules: Rules) -> None:
    last_seat = rules.num_players - 1

    def optional(key: str, default: int | None, high: int, none: int = NOBODY) -> int:
        value = data.get(key, default)
        return none if value is None else checks.whole_number(key, value, 0, high)

    phase = Phase[checks.one_of("phase", data.get("phase", "before_roll"), (p.word for p in SEAT_PHASES)).upper()]
    winner = optional("winner", None, last_seat)
    usual_active = (rules.first_player or 0) if winner == NOBODY else winner
    active = checks.whole_number("active", data.get("active", usual_active), 0, last_seat)
    if phase == Phase.RESPOND and data.get("to_act") is None:
        raise ValueError("to_act: must be given in 'respond'")
    if data.get("pending") is not None:
        game["pending"] = checks.whole_number("pending", data["pending"], 1, NUM_ACTIONS - 1)
    faces = data.get("faces")
    faces = [NO_FACE] * DICE_PER_SEAT if faces is None else _names("faces", faces, Face, DICE_PER_SEAT)
    usual_bombs = faces.count(Face.BOMB) if phase == Phase.BOMB else 0
    usual_thrown = slots_in(ALL_SLOTS if phase == Phase.KEEP else 0)

    game["phase"], game["active"], game["winner"], game["faces"] = phase, active, winner, faces
    game["to_act"] = optional("to_act", None if phase == Phase.OVER else active, last_seat)
    game["turn"] = checks.whole_number("turn", data.get("turn", 0), 0, rules.max_turns)
    game["thrown"] = _bit_set("thrown", data.get("thrown", usual_thrown), DICE_PER_SEAT)
    game["bombs"] = checks.whole_number("bombs", data.get("bombs", usual_bombs), 0, DICE_PER_SEAT)
    game["card_played"] = checks.flag("card_played", data.get("card_played", False))
    game["shielded"] = _bit_set("shielded", data.get("shielded", []), rules.num_players)


def _read_seats(game: Record, data: Json, rules: Rules) -> None:
    seats = rules.num_players
    for seat, coins in enumerate(_list("coins", data.get("coins", [rules.starting_coins] * seats), seats)):
        game["coins"][seat] = checks.whole_number("coins", coins, 0, rules.target_coins)
    for seat, dice in enumerate(_list("dice", data.get("dice", [_spell_out(Colour, STARTING_DICE)] * seats), seats)):
        colours = _names("dice", dice, Colour, DICE_PER_SEAT)
        if data.get("faces") is not None and colours != sorted(colours):
            raise ValueError("dice: with faces given, they must be in slot order: green, black, red")
        game["dice"][seat] = np.bincount(colours, minlength=NUM_COLOURS)
    for seat, hand in enumerate(_list("hands", data.get("hands", [[]] * seats), seats)):
        game["hands"][seat] = _count_cards("hands", hand)
    game["discard"] = _count_cards("discard", data.get("discard", []))


def _read_chance(game: Record, luck: object, seed: int | None) -> None:
    with checks.errors_about("luck"):
        luck = checks.known_keys("key", {} if luck is None else luck, ("seed", "throws", "draws"))
        game["throws"] = checks.whole_number("throws", luck.get("throws", 0), 0, 99)
        game["draws"] = checks.whole_number("draws", luck.get("draws", 0), 0, 99)
        if seed is None:
            stored = luck.get("seed")
            game["seed"] = checks.seed_or_fresh(
                int(stored) if isinstance(stored, str) and stored.isdecimal() else stored
            )
    if seed is not None:
        game["seed"] = checks.seed_or_fresh(seed)


def _list(key: str, value: object, length: int | None = None) -> list[object]:
    if not isinstance(value, list | tuple) or len(value) != (len(value) if length is None else length):
        wanted = "a list" if length is None else f"a list of {length}"
        raise ValueError(f"{key}: expected {wanted}, not {checks.shown(value)}")
    if len(value) > NUM_CARDS * MAX_COPIES:
        raise ValueError(f"{key}: {len(value):,} entries are more than any game has")
    return list(value)


def _names(key: str, value: object, kind: type[Named], length: int | None = None) -> list[int]:
    words = [member.word for member in kind]
    return [words.index(checks.one_of(f"name in {key}", word, words)) for word in _list(key, value, length)]


def _count_cards(key: str, value: object) -> list[int]:
    cards = _names(key, value, Card)
    return [cards.count(card) for card in Card]


def _bit_set(key: str, value: object, size: int) -> int:
    members = [checks.whole_number(key, member, 0, size - 1) for member in _list(key, value)]
    if len(set(members)) < len(members):
        raise ValueError(f"{key}: {members} repeats a number")
    return sum(1 << member for member in members)


def _spell_out(kind: type[Named], counts: Any) -> list[str]:
    return [member.word for member in kind for _ in range(counts[member])]


def _seat_or_none(seat: np.uint8) -> int | None:
    return None if seat == NOBODY else int(seat)
