"""Many games as arrays. The fields have the names and the meanings of those in the engine's record."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bonny_env.array_rules.ops import Mask, Number, Numbers, pick, where
from bonny_env.components import NOBODY, Card, Colour, SkullsCard
from bonny_env.rules import SWITCHES, Rules
from bonny_env.support import Array


class GameRules(NamedTuple):
    """Every field of `Rules`."""

    num_players: Number
    target_coins: Number
    #: 32 bits.
    max_turns: Number
    #: `NOBODY` for a roll-off.
    first_player: Number
    #: Copies, by card.
    deck: Numbers
    reserve_exactly_one: Mask
    skull_counts_as_reserve: Mask
    #: A `SkullsCard`.
    skulls_card: Number
    skulls_card_is_free: Mask
    card_after_bust: Mask
    forbidden_stops_rotation: Mask
    #: By colour and face.
    sides: tuple[Numbers, ...]
    starting_coins: Number
    starting_cards: Number


class Games(NamedTuple):
    """A field by seat has an entry for each seat of the largest table. Those of empty seats are 0."""

    rules: GameRules
    #: 64 bits.
    seed: Number
    #: This and the next have 32 bits.
    turn: Number
    throws: Number
    draws: Number
    draws_owed: Number
    phase: Number
    active: Number
    to_act: Number
    winner: Number
    thrown: Number
    bombs: Number
    card_played: Mask
    pending: Number
    shielded: Number
    faces: Numbers
    coins: Numbers
    dice: tuple[Numbers, ...]
    hands: tuple[Numbers, ...]
    hand_size: Numbers
    discard: Numbers
    deck: Numbers
    deck_size: Number

    @property
    def seats(self) -> range:
        """Those of the largest table."""
        return range(len(self.coins))


def update(game: Games, mask: Mask, **fields: Any) -> Games:
    """Set these fields in the games that the mask picks."""
    return game._replace(**{name: where(mask, value, getattr(game, name)) for name, value in fields.items()})


def is_seated(game: Games, seat: Number | int) -> Mask:
    return game.rules.num_players > seat


def seat_after(game: Games, seat: Number, places: Number | int) -> Number:
    """The seat 0 to `num_players` places on, in order of play."""
    onward, seats = seat + places, game.rules.num_players
    return where(onward >= seats, onward - seats, onward)


def places_after(game: Games, seat: Number, first: Number) -> Number:
    """How many places after `first` the seat comes."""
    return seat_after(game, seat, game.rules.num_players - first)


def has_cards(game: Games, seat: Number) -> Mask:
    return pick(game.hand_size, seat) > 0


def rule_arrays(listed: Sequence[Rules]) -> dict[str, Array]:
    """For each field of `GameRules`, one array whose last axis runs over these rules."""
    rows = [
        vars(rules)
        | {
            "first_player": NOBODY if rules.first_player is None else rules.first_player,
            "skulls_card": SkullsCard[rules.skulls_card.upper()],
            "deck": list(rules.deck.values()),
            "sides": list(rules.sides.values()),
        }
        for rules in listed
    ]
    dtypes: dict[str, Any] = {"max_turns": np.uint32} | dict.fromkeys(SWITCHES, np.bool_)
    arrays = {name: np.array([row[name] for row in rows], dtypes.get(name, np.uint8)) for name in GameRules._fields}
    return {name: np.moveaxis(array, 0, -1) for name, array in arrays.items()}


def as_plain_rules(rules: GameRules) -> Rules:
    """Those of one game."""
    fields = {name: np.array(field).tolist() for name, field in rules._asdict().items()}
    return Rules.from_dict(
        fields
        | {
            "first_player": None if rules.first_player == NOBODY else fields["first_player"],
            "skulls_card": SkullsCard(fields["skulls_card"]).word,
            "deck": {card.word: fields["deck"][card] for card in Card},
            "sides": {colour.word: fields["sides"][colour] for colour in Colour},
        }
    )


def nested(array: Any, levels: int) -> Any:
    """An array with its leading axes as tuples, which is how the fields here hold them."""
    return tuple(nested(part, levels - 1) for part in array) if levels else array


def flat(field: Any) -> list[Any]:
    """The arrays in nested tuples, in order."""
    return [array for part in field for array in flat(part)] if isinstance(field, tuple) else [field]


def as_game_rules(arrays: dict[str, Array]) -> GameRules:
    """From what `rule_arrays` gives."""
    return GameRules(**{name: nested(array, array.ndim - 1) for name, array in arrays.items()})
