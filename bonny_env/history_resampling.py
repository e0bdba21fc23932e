"""Samples the cards that a seat did not see in its history, so that all it did see still happens.

A hidden card stays unidentified until a play or a theft shows what it is. That can lead to a dead end,
and then the random choices just before it are made again. Only the seat's own history is read,
so the result cannot leak the true cards.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bonny_env.actions import MOVES
from bonny_env.components import FIRST_CARD_OUTCOME, NUM_CARDS, Card
from bonny_env.history import Event
from bonny_env.rules import Rules
from bonny_env.support.arrays import Array

#: Many samples share this many passes over the history, and differ in the cards that a pass leaves unidentified.
MAX_PASSES = 16
#: There are no further passes once this many transfers have been followed, which takes about 0.05 s.
MAX_EFFORT = 30_000


class _Transfer(NamedTuple):
    """A card's way from a seat or the deck, to a seat or the discards."""

    event: int
    giver: int | None
    taker: int | None
    #: None if the viewer did not see it.
    card: int | None


@dataclass(eq=False)
class _Held:
    """A drawn card. `pile` has the cards of its shuffle that nobody has identified yet."""

    pile: Counter[int]
    card: int | None = None


class _Pass(NamedTuple):
    """One way to follow the history, as far as it got."""

    hands: list[list[_Held]]
    #: By event, the card that moved.
    moved: dict[int, _Held]
    #: The index of the transfer that could not happen, if any.
    stuck: int | None


Passes = list[list[list[_Held]]]


class CardHistory:
    """How the cards have moved, as one seat saw it.

    Args:
        events: the history of this `seat`.
        start: the seat's `Game.view` of the position before them, unless they begin at the deal.
    """

    def __init__(
        self, events: Iterable[Event], rules: Rules, seat: int = 0, start: Mapping[str, Any] | None = None
    ) -> None:
        self._rules, self._seat, self._transfers = rules, seat, list(_transfers(events))
        self._effort = 0
        #: The cards that the viewer had not seen at the start, the discards, and each hand with None for those unseen.
        self._unseen, self._discards = Counter(dict(enumerate(rules.deck.values()))), Counter[int]()
        self._hands: list[list[int | None]] = [[] for _ in range(rules.num_players)]
        if start is not None:
            self._discards.update(Card[word.upper()] for word in start["discard"])
            self._hands = [[None] * size for size in start["hand_sizes"]]
            self._hands[seat] = [Card[word.upper()] for word in start["hand"]]
            self._unseen -= self._discards

    def adds_to_the_view(self) -> bool:
        """Whether it tells the seat more than the position does. Only a theft from the seat or a reshuffle can."""
        draws = sum(each.giver is None for each in self._transfers)
        has_reshuffled = draws > self._unseen.total() - sum(map(len, self._hands))
        return has_reshuffled or any(each.giver == self._seat and each.taker is not None for each in self._transfers)

    def known_cards(self) -> Array:
        """(seats, cards): those that were stolen from the seat, and that their thief must still hold."""
        known = np.zeros((self._rules.num_players, NUM_CARDS), np.int64)
        for _, giver, taker, card in self._transfers:
            if giver is not None:
                which = slice(None) if card is None else card  # an unseen theft may have taken any of them
                known[giver, which] = np.maximum(known[giver, which] - 1, 0)
            if giver == self._seat and taker is not None:
                known[taker, card] += 1
        return known

    def passes(self, most: int, rng: np.random.Generator) -> Passes:
        """Up to this many ways in which the history can have gone, for `sample_hands`."""
        found, start = [self._whole_pass(rng).hands], self._effort
        while len(found) < min(most, MAX_PASSES) and self._effort - start < MAX_EFFORT:
            found.append(self._whole_pass(rng).hands)
        return found

    def sample_hands(self, passes: Passes, count: int, rng: np.random.Generator) -> Array:
        """(count, seats, cards): the hands after the last event."""
        hands = np.zeros((count, self._rules.num_players, NUM_CARDS), np.uint8)
        for index, drawn in enumerate(passes):
            part, waiting = hands[index :: len(passes)], dict[int, list[tuple[int, _Held]]]()
            for seat, hand in enumerate(drawn):
                for held in hand:
                    if held.card is None:
                        waiting.setdefault(id(held.pile), []).append((seat, held))
                    else:
                        part[:, seat, held.card] += 1
            for group in waiting.values():
                shuffled = rng.permuted(np.tile(list(group[0][1].pile.elements()), (len(part), 1)), axis=1)
                for cards, (seat, _) in zip(shuffled.T, group, strict=False):
                    part[np.arange(len(part)), seat, cards] += 1
        return hands

    def sample_cards(self, rng: np.random.Generator) -> dict[int, int]:
        """By event, the card that was drawn, stolen or played."""
        moved = self._whole_pass(rng).moved
        for held in moved.values():
            if held.card is None:
                _identify(held, int(rng.choice(list(held.pile.elements()))))
        return {event: held.card or 0 for event, held in moved.items()}

    def _whole_pass(self, rng: np.random.Generator) -> _Pass:
        count = len(self._transfers)
        draws, reached = rng.random(count), -1
        while True:
            trial = draws.copy()
            if reached >= 0:
                first = max(0, reached - int(count ** rng.random()))
                again = first + np.flatnonzero(rng.random(count - first) < rng.random())
                trial[again] = rng.random(len(again))
            found = self._follow(trial.tolist())
            self._effort += count if found.stuck is None else found.stuck
            if found.stuck is None:
                return found
            if found.stuck >= reached or rng.random() < 0.01:
                draws, reached = trial, found.stuck

    def _follow(self, draws: list[float]) -> _Pass:
        pile, discards, moved = self._unseen.copy(), self._discards.copy(), dict[int, _Held]()
        left = pile.total() - sum(map(len, self._hands))
        hands = [[_Held(pile, card) for card in hand] for hand in self._hands]
        pile.subtract(card for hand in self._hands for card in hand if card is not None)
        for index, (event, giver, taker, card) in enumerate(self._transfers):
            if giver is None and left == 0:
                pile, discards, left = discards, Counter(), discards.total()
            left -= giver is None
            held = _take([_Held(pile)] if giver is None else hands[giver], card, draws[index])
            if held is None:
                return _Pass(hands, moved, index)
            if taker is None:
                discards[card or 0] += 1
            else:
                hands[taker].append(held)
            moved[event] = held
        return _Pass(hands, moved, None)


def complete_history(events: list[Event], rules: Rules, rng: np.random.Generator) -> list[int]:
    """An id for each event of a seat's history, which must begin at the deal."""
    cards = CardHistory(events, rules).sample_cards(rng)
    return [FIRST_CARD_OUTCOME + cards[at] if event.id is None else event.id for at, event in enumerate(events)]


def _transfers(events: Iterable[Event]) -> Iterable[_Transfer]:
    for at, event in enumerate(events):
        if event.kind in ("deal", "draw", "theft"):
            yield _Transfer(at, event.victim, event.seat, None if event.id is None else event.id - FIRST_CARD_OUTCOME)
        elif event.kind == "action" and (played := MOVES[event.id or 0].card) is not None:
            yield _Transfer(at, event.seat, None, int(played))


def _take(hand: list[_Held], card: int | None, draw: float) -> _Held | None:
    """Remove one that can be this card, or with None any."""
    weights = [
        1.0 if card is None else held.pile[card] / held.pile.total() if held.card is None else float(held.card == card)
        for held in hand
    ]
    remaining = draw * sum(weights)
    for held, weight in zip(hand, weights, strict=True):
        remaining -= weight
        if remaining < 0:
            hand.remove(held)
            if held.card is None and card is not None:
                _identify(held, card)
            return held
    return None


def _identify(held: _Held, card: int) -> None:
    held.card = card
    held.pile[card] -= 1
