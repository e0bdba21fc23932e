"""The settings of a game."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bonny_env.components import (
    MAX_PLAYERS,
    NUM_FACES,
    PRINTED_DECK,
    SIDES,
    SIDES_PER_DIE,
    Card,
    Colour,
    Face,
    SkullsCard,
)
from bonny_env.support import FrozenDict, Json, check_fields, checks, choice, setting, whole

MAX_COPIES = 25
MAX_STARTING_CARDS = 10
MAX_TARGET = 99
MAX_TURNS = 1_000_000
SKULLS_CARD_READINGS = tuple(reading.word for reading in SkullsCard)


class Deck(FrozenDict):
    """Card name to count. A name left out keeps its printed count."""

    def __init__(self, counts: Mapping[str, int] | Iterator[tuple[str, int]]) -> None:
        given = _over_the_printed("deck", "card", counts, {card.word: PRINTED_DECK[card] for card in Card})
        super().__init__((name, checks.whole_number(f"deck[{name!r}]", given[name], 0, MAX_COPIES)) for name in given)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Reads the `Rules` that version 0.1 pickled, which kept the counts in an attribute."""
        dict.update(self, state["_counts"])


class Sides(FrozenDict):
    """Colour name to the die's `coin`, `card`, `bomb` and `skull` sides. A colour left out stays as printed."""

    def __init__(self, dice: Mapping[str, Sequence[int]] | Iterator[tuple[str, Sequence[int]]]) -> None:
        given = _over_the_printed("sides", "colour", dice, {colour.word: SIDES[colour] for colour in Colour})
        super().__init__((name, as_die(f"sides[{name!r}]", given[name])) for name in given)


def as_die(key: str, sides: object) -> tuple[int, ...]:
    listed = sides.tolist() if hasattr(sides, "tolist") else sides
    if isinstance(listed, list | tuple) and len(listed) == NUM_FACES:
        counts = tuple(checks.whole_number(f"each count in {key}", count, 0, SIDES_PER_DIE) for count in listed)
        if sum(counts) == SIDES_PER_DIE:
            return counts
    raise ValueError(
        f"{key} must be four counts that sum to 6 (coin, card, bomb and skull sides), not {checks.shown(sides)}"
    )


def _over_the_printed(field: str, what: str, given: object, printed: Json) -> dict[str, object]:
    with checks.errors_about(field):
        return printed | checks.known_keys(what, dict(given) if isinstance(given, Iterator) else given, printed)


@dataclasses.dataclass(frozen=True)
class Rules:
    """This frozen record has everything that can differ between two games. A bad value raises `ValueError`.

    Give the fields as keywords, as in `Rules(num_players=4, deck={"forbidden": 0}, sides={"red": (2, 1, 1, 2)})`. If
    every die has either no coin side or six, the roll-off could never end, so such dice need a `first_player`.
    """

    num_players: int = setting(2, whole(2, MAX_PLAYERS), "The table has so many seats, from 2 to 5.")
    target_coins: int = setting(20, whole(3, MAX_TARGET), "So many coins win, from 3 to 99.")
    max_turns: int = setting(1000, whole(1, MAX_TURNS), "A game is truncated after so many turns of all seats.")
    first_player: int | None = setting(None, lambda _, seat: seat, "This seat starts, and there is no roll-off.")
    deck: Mapping[str, int] = setting(
        Deck({}), lambda _, counts: Deck(counts), "Each card has so many copies, up to 25."
    )
    reserve_exactly_one: bool = setting(False, checks.flag, "A reroll reserves exactly one new die.")
    skull_counts_as_reserve: bool = setting(True, checks.flag, "A new skull counts as the reserved die.")
    skulls_card: str = setting("both", choice(*SKULLS_CARD_READINGS), "The skulls card pays coins, the die or both.")
    skulls_card_is_free: bool = setting(False, checks.flag, "The skulls card neither needs nor spends the allowance.")
    card_after_bust: bool = setting(False, checks.flag, "A card may be played after a bust.")
    forbidden_stops_rotation: bool = setting(True, checks.flag, "One forbidden cancels a whole rotation.")
    sides: Mapping[str, Sequence[int]] = setting(
        Sides({}), lambda _, dice: Sides(dice), "Each colour has so many coin, card, bomb and skull sides, 6 in all."
    )
    starting_coins: int = setting(2, whole(0, MAX_TARGET - 1), "Each seat starts with so many coins, below the target.")
    starting_cards: int = setting(3, whole(0, MAX_STARTING_CARDS), "Each seat is dealt so many cards, from 0 to 10.")

    def __post_init__(self) -> None:
        check_fields(self)
        if self.first_player is not None:
            seat = checks.whole_number("first_player", self.first_player, 0, self.num_players - 1)
            object.__setattr__(self, "first_player", seat)
        elif all(die[Face.COIN] in (0, SIDES_PER_DIE) for die in self.sides.values()):
            raise ValueError("sides: if every die has no coin side or six, the roll-off never ends: set first_player")
        if self.starting_coins >= self.target_coins:
            raise ValueError(
                f"starting_coins must be below target_coins ({self.target_coins}), not {self.starting_coins}"
            )

    @classmethod
    def dice_only(cls, **fields: Any) -> Rules:
        """Return the game without cards. It takes the other fields as keywords."""
        return cls(deck={card.word: 0 for card in Card}, **fields)

    @classmethod
    def from_dict(cls, data: Mapping[str, object]) -> Rules:
        """Read what `to_dict` gives. Fields left out have their defaults."""
        return cls(**checks.known_keys("rule", data, FIELD_NAMES))

    def to_dict(self) -> Json:
        """Return every field as plain JSON values."""
        tables = {"deck": dict(self.deck), "sides": {colour: list(die) for colour, die in self.sides.items()}}
        return {name: getattr(self, name) for name in FIELD_NAMES} | tables

    def to_flat_dict(self) -> Json:
        """Internal: for messages: `to_dict`, with keys such as "deck.coin" in place of its two tables."""
        flat = self.to_dict()
        tables = {name: flat.pop(name) for name in ("deck", "sides")}
        return flat | {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}

    def to_stored(self) -> Json:
        """Internal: `to_dict` for a file. It omits newer fields at their defaults, for older versions to read."""
        return {name: value for name, value in self.to_dict().items() if name not in _NEWER or value != _DEFAULTS[name]}

    def replace(self, **fields: object) -> Rules:
        """Return a copy with some fields changed."""
        return Rules.from_dict(self.to_dict() | checks.known_keys("rule", fields, FIELD_NAMES))

    def differences(self, other: Rules) -> Json:
        """Return the fields of these rules that are not as in `other`."""
        theirs = other.to_dict()
        return {name: value for name, value in self.to_dict().items() if value != theirs[name]}

    @property
    def has_cards(self) -> bool:
        """This says whether the deck has any card."""
        return any(self.deck.values())


FIELD_NAMES = tuple(field.name for field in dataclasses.fields(Rules))
#: The fields that version 0.2 lacks.
_NEWER, _DEFAULTS = ("sides", "starting_coins", "starting_cards"), Rules().to_dict()
SWITCHES = tuple(field.name for field in dataclasses.fields(Rules) if isinstance(field.default, bool))


def as_rules(rules: Rules | Mapping[str, object] | None, **fields: object) -> Rules:
    """What an entry point's `rules` argument and rule keywords come to together."""
    for keyword in fields:
        try:
            checks.one_of("rule", keyword, FIELD_NAMES)
        except ValueError as error:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}: {error}") from None
    if rules is None:
        return Rules.from_dict(fields)
    if isinstance(rules, Mapping):
        rules = Rules.from_dict(rules)
    if not isinstance(rules, Rules):
        raise TypeError(f"rules must be a Rules, not {checks.shown(rules)}")
    return rules.replace(**fields) if fields else rules
