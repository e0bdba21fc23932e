"""What a seat sees: the bytes of the compact observation, and the floats as fractions."""

import functools
from typing import Any, NamedTuple

import numpy as np

from bonny_env.actions import NUM_ATTACKS, Kind
from bonny_env.array_rules.dice import colours_in_slots, showing
from bonny_env.array_rules.games import GameRules, Games, flat, is_seated, places_after, seat_after
from bonny_env.array_rules.moves import colours_of, is_a
from bonny_env.array_rules.ops import Number, Numbers, bit_set, byte, maximum, members, minimum, pick, where
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NOBODY, NUM_COLOURS, SEAT_PHASES, Colour, Face, Phase
from bonny_env.encoding.layout import CARDS_HALF, COMPACT_FIELDS, FIELDS, MAX_LEAD, NEAR_STEPS, SEAT_SIZE, TO_GO_HALF


class Denominator(NamedTuple):
    """A float of an observation is a byte n over `constant + per_count * n + per_target * target_coins`."""

    constant: Any = 1
    per_count: Any = 0
    per_target: Any = 0


_DENOMINATORS = {
    **dict.fromkeys(("showing", "bombs", "dice"), Denominator(DICE_PER_SEAT)),
    **dict.fromkeys(("hand", "discard", "deck", "cards"), Denominator(CARDS_HALF, per_count=1)),
    "coins": Denominator(0, per_target=1),
    "to_go": Denominator(TO_GO_HALF, per_count=1),
    "lead": Denominator(2 * MAX_LEAD),
}
_TURN_FIELDS, _SEAT_FIELDS = ([field for field in FIELDS if field.per_seat == each] for each in (False, True))
#: Each part has an entry for every float.
DENOMINATORS = Denominator(
    *np.array(
        [
            _DENOMINATORS.get(field.name, Denominator())
            for field in _TURN_FIELDS + _SEAT_FIELDS * MAX_PLAYERS
            for _ in np.ndindex(field.shape)
        ],
        np.float32,
    ).T
)


def seat_in_view(game: Games) -> Number:
    """The seat to act, or the one that had the last turn."""
    return where(game.to_act == NOBODY, game.active, game.to_act)


def seen_by(game: Games, observer: Number) -> Games:
    """The games with the observer in seat 0, and with no hand but its own."""
    order = [where(is_seated(game, place), seat_after(game, observer, place), place) for place in game.seats]
    shielded = members(game.shielded, len(game.seats))
    return game._replace(
        active=places_after(game, game.active, observer),
        to_act=where(game.to_act == NOBODY, NOBODY, places_after(game, game.to_act, observer)),
        shielded=bit_set(pick(shielded, seat) for seat in order),
        hands=(pick(game.hands, observer),),
        coins=tuple(pick(game.coins, seat) for seat in order),
        hand_size=tuple(pick(game.hand_size, seat) for seat in order),
        dice=tuple(pick(game.dice, seat) for seat in order),
    )


def compact(game: Games, observer: Number) -> Numbers:
    """The bytes of the compact observation."""
    fields, zero = game.rules._asdict() | seen_by(game, observer)._asdict(), observer * 0
    numbers = []
    for field in COMPACT_FIELDS:
        own = flat(fields[field.name])
        numbers += own + [zero] * (np.prod(field.shape, dtype=int) - len(own))  # for empty seats
    return tuple(map(byte, numbers))


def seen_in(numbers: Numbers, seats: int) -> Games:
    """The view that the bytes of a compact observation hold, for this many seats. What they lack is None."""
    remaining, fields = iter(numbers), dict[str, Any]()

    def read(shape: tuple[int, ...]) -> Any:
        return tuple(read(shape[1:]) for _ in range(shape[0])) if shape else next(remaining)

    for field in COMPACT_FIELDS:
        fields[field.name] = read(field.shape)
    fields |= {name: fields[name][:seats] for name in ("coins", "hand_size", "dice")}
    fields["rules"] = GameRules._make(map(fields.get, GameRules._fields))
    return Games._make(map(fields.get, Games._fields))


def numerators(view: Games) -> Numbers:
    """Those of the float observation, from `seen_by`, up to the last seat that the games have room for."""
    turn = turn_numerators(view)
    numbers = [byte(number) for field in _TURN_FIELDS for number in flat(turn[field.name])]
    for seat in view.seats:
        own = seat_numerators(view, seat)
        block = tuple(byte(number) for field in _SEAT_FIELDS for number in flat(own[field.name]))
        numbers += where(is_seated(view, seat), block, (0,) * SEAT_SIZE)
    return tuple(numbers)


def turn_numerators(view: Games) -> dict[str, Any]:
    (hand,), is_swap = view.hands, is_a(view.pending, Kind.SWAP_DIE)
    given, taken = (tuple(is_swap & (one == each) for each in range(NUM_COLOURS)) for one in colours_of(view.pending))
    in_reach = pick(view.coins, view.active) + showing(view.faces, Face.COIN) + showing(view.faces, Face.BOMB)
    slots = colours_in_slots(pick(view.dice, view.active))
    return {
        "phase": tuple(view.phase == phase for phase in SEAT_PHASES),
        "colours": tuple(slot == colour for slot in slots for colour in Colour),
        "faces": tuple(slot == face for slot in view.faces for face in Face),
        "thrown": members(view.thrown, DICE_PER_SEAT),
        "showing": tuple(showing(view.faces, face) for face in Face),
        "enough": (view.phase == Phase.KEEP) & (in_reach >= view.rules.target_coins),
        "bombs": view.bombs,
        "card_played": view.card_played,
        "pending": tuple(is_a(view.pending, Kind(kind)) for kind in range(NUM_ATTACKS)),
        "given": given,
        "taken": taken,
        "holds": tuple(copies > 0 for copies in hand),
        "hand": hand,
        "discard": view.discard,
        "deck": view.deck_size,
    }


def seat_numerators(view: Games, seat: int) -> dict[str, Any]:
    coins, cards, to_go = view.coins[seat], view.hand_size[seat], view.rules.target_coins - view.coins[seat]
    richest_rival = functools.reduce(maximum, (theirs for rival, theirs in enumerate(view.coins) if rival != seat))
    return {
        "active": view.active == seat,
        "to_act": view.to_act == seat,
        "shielded": members(view.shielded, len(view.seats))[seat],
        "coins": coins,
        "to_go": to_go,
        "near": tuple(to_go <= steps for steps in range(1, NEAR_STEPS + 1)),
        "lead": minimum(maximum(coins + MAX_LEAD, richest_rival) - richest_rival, 2 * MAX_LEAD),
        "dice": view.dice[seat],
        "cards": cards,
        "has_cards": cards > 0,
        "broke": coins == 0,
    }
