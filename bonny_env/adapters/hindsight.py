"""Fills in the cards that a seat did not see in its history, so that all it did see still happens.

A hidden card stays blank until a play or a theft shows what it is. That can lead to a dead end,
and then the random choices just before it are made again. Only the seat's own history is read,
so the result cannot leak the true cards.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bonny_env.actions import MOVES
from bonny_env.components import FIRST_CARD_OUTCOME
from bonny_env.history import Event
from bonny_env.rules import Rules


@dataclass(eq=False)
class _Slip:
    """A drawn card. `pile` has the cards of its shuffle that nobody has identified yet."""

    pile: Counter[int]
    card: int | None = None


def complete_history(events: list[Event], rules: Rules, rng: np.random.Generator) -> list[int]:
    """An id for each event of a seat's history, which must begin at the deal."""
    draws, reached = rng.random(len(events)), -1
    while True:
        trial = draws.copy()
        if reached >= 0:
            first = max(0, reached - int(len(events) ** rng.random()))
            again = first + np.flatnonzero(rng.random(len(events) - first) < rng.random())
            trial[again] = rng.random(len(again))
        slips, stuck = _follow(events, rules, trial.tolist())
        if stuck is None:
            break
        if stuck >= reached or rng.random() < 0.01:
            draws, reached = trial, stuck
    for slip in slips.values():
        if slip.card is None:
            _identify(slip, int(rng.choice(list(slip.pile.elements()))))
    return [
        FIRST_CARD_OUTCOME + (slips[at].card or 0) if event.id is None else event.id for at, event in enumerate(events)
    ]


def _follow(events: list[Event], rules: Rules, draws: list[float]) -> tuple[dict[int, _Slip], int | None]:
    """The slip that each draw and theft moved, and the event at which this attempt got stuck, if any."""
    pile, discards = Counter(dict(enumerate(rules.deck.values()))), Counter[int]()
    left = pile.total()
    hands: list[list[_Slip]] = [[] for _ in range(rules.num_players)]
    moved: dict[int, _Slip] = {}
    for at, event in enumerate(events):
        card = None if event.id is None else event.id - FIRST_CARD_OUTCOME
        if event.kind in ("deal", "draw"):
            if left == 0:
                pile, discards, left = discards, Counter(), discards.total()
            left -= 1
            slip = _take([_Slip(pile)], card, draws[at])
        elif event.victim is not None:
            slip = _take(hands[event.victim], card, draws[at])
        elif event.kind == "action" and (played := MOVES[event.id or 0].card) is not None:
            discards[played] += 1
            if _take(hands[event.seat], int(played), draws[at]) is None:
                return moved, at
            continue
        else:
            continue
        if slip is None:
            return moved, at
        hands[event.seat].append(slip)
        moved[at] = slip
    return moved, None


def _take(hand: list[_Slip], card: int | None, draw: float) -> _Slip | None:
    """Remove a slip that can be this card, or with None any slip."""
    weights = [
        1.0 if card is None else slip.pile[card] / slip.pile.total() if slip.card is None else float(slip.card == card)
        for slip in hand
    ]
    remaining = draw * sum(weights)
    for slip, weight in zip(hand, weights, strict=True):
        remaining -= weight
        if remaining < 0:
            hand.remove(slip)
            if slip.card is None and card is not None:
                _identify(slip, card)
            return slip
    return None


def _identify(slip: _Slip, card: int) -> None:
    slip.card = card
    slip.pile[card] -= 1
