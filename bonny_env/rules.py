"""The settings of a game."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bonny_env.components import MAX_PLAYERS, PRINTED_DECK, Card
from bonny_env.support import checks
from bonny_env.support.settings import check_fields, choice, setting, whole

MAX_COPIES = 25
MAX_TARGET = 99
MAX_TURNS = 1_000_000
SKULLS_CARD_READINGS = ("both", "coins", "die")


class Deck(dict[str, int]):
    """Card name to count, frozen and hashable. A name left out keeps its printed count.

    It is a dict so that `dataclasses.asdict` gives JSON values, which Gymnasium's specs rely on.
    """

    def __init__(self, counts: Mapping[str, int] | Iterator[tuple[str, int]]) -> None:
        printed = {card.word: PRINTED_DECK[card] for card in Card}
        with checks.errors_about("deck"):
            given = checks.known_keys("card", dict(counts) if isinstance(counts, Iterator) else counts, printed)
        super().__init__(
            (name, checks.whole_number(f"deck[{name!r}]", count, 0, MAX_COPIES))
            for name, count in (printed | given).items()
        )

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Deck, (dict(self),)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Reads the `Rules` that version 0.1 pickled, which kept the counts in an attribute."""
        super().update(state["_counts"])

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("rules are frozen: use rules.replace(deck=...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


@dataclass(frozen=True)
class Rules:
    """Everything that can differ between two games. A bad value raises `ValueError`."""

    num_players: int = setting(2, whole(2, MAX_PLAYERS), "Seats at the table, 2 to 5.")
    target_coins: int = setting(20, whole(3, MAX_TARGET), "Coins that win, 3 to 99.")
    max_turns: int = setting(1000, whole(1, MAX_TURNS), "Turns of all seats after which a game is truncated.")
    first_player: int | None = setting(None, lambda _, seat: seat, "The seat that starts, in place of the roll-off.")
    deck: Mapping[str, int] = setting(Deck({}), lambda _, counts: Deck(counts), "Copies of each card, 0 to 25.")
    reserve_exactly_one: bool = setting(False, checks.flag, "A reroll reserves exactly one new die.")
    skull_counts_as_reserve: bool = setting(True, checks.flag, "A new skull counts as the reserved die.")
    skulls_card: str = setting("both", choice(*SKULLS_CARD_READINGS), "What the skulls card pays: both, coins or die.")
    skulls_card_is_free: bool = setting(False, checks.flag, "The skulls card neither needs nor spends the allowance.")
    card_after_bust: bool = setting(False, checks.flag, "A card may be played after a bust.")
    forbidden_stops_rotation: bool = setting(True, checks.flag, "One forbidden cancels a whole rotation.")

    def __post_init__(self) -> None:
        check_fields(self)
        if self.first_player is not None:
            seat = checks.whole_number("first_player", self.first_player, 0, self.num_players - 1)
            object.__setattr__(self, "first_player", seat)

    @classmethod
    def dice_only(cls, **fields: Any) -> Rules:
        """The game without cards. Takes the other fields as keywords."""
        return cls(deck={card.word: 0 for card in Card}, **fields)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Rules:
        """Read what `to_dict` gives. Fields left out have their defaults."""
        return cls(**checks.known_keys("rule", data, FIELD_NAMES))

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain JSON values."""
        return {name: getattr(self, name) for name in FIELD_NAMES} | {"deck": dict(self.deck)}

    def replace(self, **fields: Any) -> Rules:
        """A copy with some fields changed."""
        return Rules.from_dict(self.to_dict() | checks.known_keys("rule", fields, FIELD_NAMES))

    def differences(self, other: Rules) -> dict[str, Any]:
        """The fields of these rules that are not as in `other`."""
        theirs = other.to_dict()
        return {name: value for name, value in self.to_dict().items() if value != theirs[name]}

    @property
    def has_cards(self) -> bool:
        return any(self.deck.values())


FIELD_NAMES = tuple(field.name for field in dataclasses.fields(Rules))
SWITCHES = tuple(field.name for field in dataclasses.fields(Rules) if isinstance(field.default, bool))


def as_rules(rules: Rules | Mapping[str, Any] | None, **fields: Any) -> Rules:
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
