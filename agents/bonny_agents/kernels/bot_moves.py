"""The moves of `greedy-v0` and `heuristic-v0`, read from observations. Golden tests pin them."""

from typing import TypeAlias

import numpy as np

from bonny_env import actions
from bonny_env.compiler import kernel, laid_over, rows_from, rule, wide
from bonny_env.components import ALL_SLOTS, DICE_PER_SEAT, NUM_COLOURS, NUM_FACES, Card, Colour, Face, Phase
from bonny_env.encoding.layout import VIEW, View
from bonny_env.encoding.tables import GIVE, TAKE, TARGET
from bonny_env.engine import skulls_allowed
from bonny_env.seating import Questions, chooser
from bonny_env.support import Array, Record

#: What a bot knows of the rules. `plans` is the heuristic's action in `keep`, by its greens, its blacks, whether
#: it could play `skulls`, the slots thrown and the faces. `quality` ranks the colours, in units of `QUALITY_STEP`.
SETTINGS = np.dtype(
    (
        np.record,
        [
            ("seats", np.int64),
            ("target_coins", np.int64),
            ("skulls_card_is_free", np.uint8),
            ("quality", np.int64, (NUM_COLOURS,)),
            ("plans", np.uint8, (DICE_PER_SEAT + 1, DICE_PER_SEAT + 1, 2, ALL_SLOTS + 1, NUM_FACES**DICE_PER_SEAT)),
        ],
    )
)
Settings: TypeAlias = Record
_VIEW = np.zeros(0, VIEW)

#: What each face adds to a die's quality, and how far apart that puts the printed green, black and red dice.
FACE_QUALITY, QUALITY_STEP = (2, 1, 2, -2), 4


@rule
def quarters(share: float) -> int:
    return min(max(wide(share * DICE_PER_SEAT + 0.5), 0), DICE_PER_SEAT)


@rule
def coins_to_go(view: View, target_coins: int) -> int:
    return target_coins - wide(view.seats[0].coins * target_coins + 0.5)


@rule
def dice_quality(view: View, place: int, quality: Array) -> int:
    total = 0
    for colour in range(NUM_COLOURS):
        total += quarters(view.seats[place].dice[colour]) * quality[colour]
    return total


@rule
def richest(view: View, seats: int, with_cards: bool) -> int:
    """The place of the richest rival, the nearest on a tie, or 0 if there is none."""
    best = 0
    for place in range(1, seats):
        counts = not with_cards or view.seats[place].has_cards > 0
        if counts and (best == 0 or view.seats[place].coins > view.seats[best].coins):
            best = place
    return best


@rule
def obvious_move(view: View, mask: Array, seats: int) -> int:
    """At a bust, an answer or a bomb."""
    if view.phase[Phase.BOMB] > 0:
        return actions.FIRST_BOMB + richest(view, seats, False) - 1
    if mask[actions.SKULLS]:
        return actions.SKULLS
    return actions.FORBIDDEN if mask[actions.FORBIDDEN] else actions.PASS


@rule
def best_trade(view: View, mask: Array, settings: Settings) -> tuple[int, int]:
    """The trade or rotation that gains most in quality, the lowest id on a tie, and that gain."""
    best, most, seats, quality = actions.PASS, 0, settings.seats, settings.quality
    mine = dice_quality(view, 0, quality)
    if mask[actions.ROTATE_NEXT]:
        for action, giver in ((actions.ROTATE_NEXT, seats - 1), (actions.ROTATE_PREVIOUS, 1)):
            if dice_quality(view, giver, quality) - mine > most:
                best, most = action, dice_quality(view, giver, quality) - mine
    if mask[actions.FIRST_SWAP_ALL]:
        for action in range(actions.FIRST_SWAP_ALL, actions.FIRST_SWAP_ALL + seats - 1):
            if dice_quality(view, TARGET[action], quality) - mine > most:
                best, most = action, dice_quality(view, TARGET[action], quality) - mine
    if view.holds[Card.SWAP_DIE] > 0:
        for action in range(actions.FIRST_SWAP_DIE, actions.FIRST_SWAP_DIE + actions.SWAPS_PER_TARGET * (seats - 1)):
            gain = (quality[TAKE[action]] - quality[GIVE[action]]) * int(mask[action])
            if gain > most:
                best, most = action, gain
    return best, most


@rule
def card_after_roll(view: View, mask: Array, settings: Settings, to_go: int) -> int:
    """The card worth most. Worths are in tenths of a coin, so that ties are exact."""
    best, most = actions.PASS, 0
    if mask[actions.COIN]:
        best, most = actions.COIN, 100 if to_go == 1 else 10
    elif mask[actions.FIRST_STEAL_CARD]:
        victim = richest(view, settings.seats, True)
        if victim > 0:
            best, most = actions.FIRST_STEAL_CARD + victim - 1, 8
    trade, gain = best_trade(view, mask, settings)
    return trade if gain * to_go > QUALITY_STEP * most else best


@rule
def reroll_or_stop(view: View, settings: Settings, to_go: int) -> int:
    allowance = view.card_played == 0
    coin_card = int(allowance and view.holds[Card.COIN] > 0)
    if quarters(view.showing[Face.COIN]) + quarters(view.showing[Face.BOMB]) + coin_card >= to_go:
        return actions.STOP
    faces = thrown = 0
    for slot in range(DICE_PER_SEAT):
        face = 0
        for each in range(1, NUM_FACES):
            face = max(face, each * int(view.faces[slot, each] > 0))
        faces = faces * NUM_FACES + face
        thrown |= int(view.thrown[slot] > 0) << slot
    insured = int(view.holds[Card.SKULLS] > 0 and skulls_allowed(not allowance, settings.skulls_card_is_free))
    dice = view.seats[0].dice
    return wide(settings.plans[quarters(dice[Colour.GREEN]), quarters(dice[Colour.BLACK]), insured, thrown, faces])


@rule
def heuristic_move(view: View, mask: Array, settings: Settings) -> int:
    seats, to_go = settings.seats, coins_to_go(view, settings.target_coins)
    if view.phase[Phase.KEEP] > 0:
        return reroll_or_stop(view, settings, to_go)
    if view.phase[Phase.AFTER_ROLL] > 0:
        return card_after_roll(view, mask, settings, to_go)
    if view.phase[Phase.BEFORE_ROLL] > 0:
        if view.holds[Card.SKULLS] > 0:
            return actions.ROLL
        trade, gain = best_trade(view, mask, settings)
        return trade if gain * to_go > QUALITY_STEP * 10 else actions.ROLL
    return obvious_move(view, mask, seats)


@rule
def greedy_move(view: View, mask: Array, settings: Settings) -> int:
    for action in (actions.COIN, actions.ROLL, actions.STOP):
        if mask[action]:
            return action
    return obvious_move(view, mask, settings.seats)


@kernel
def heuristic_moves(floats: Array, masks: Array, settings: Array, chosen: Array, start: int, stop: int) -> None:
    for row in rows_from(start, stop):
        chosen[row] = heuristic_move(laid_over(floats[row], _VIEW), masks[row], settings[0])


@kernel
def greedy_moves(floats: Array, masks: Array, settings: Array, chosen: Array, start: int, stop: int) -> None:
    for row in rows_from(start, stop):
        chosen[row] = greedy_move(laid_over(floats[row], _VIEW), masks[row], settings[0])


@chooser(SETTINGS)
def heuristic_chooser(asked: Questions, settings: Settings) -> None:
    for row in rows_from(0, asked.count):
        asked.actions[row] = heuristic_move(laid_over(asked.observations[row], _VIEW), asked.masks[row], settings)


@chooser(SETTINGS)
def greedy_chooser(asked: Questions, settings: Settings) -> None:
    for row in rows_from(0, asked.count):
        asked.actions[row] = greedy_move(laid_over(asked.observations[row], _VIEW), asked.masks[row], settings)
