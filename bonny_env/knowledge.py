"""What one seat knows of a game and of its hidden cards, and the determinizations that agree with that."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.actions import MOVES
from bonny_env.components import FIRST_CARD_OUTCOME, MAX_PLAYERS, NUM_CARDS, Card
from bonny_env.engine import DECK, DISCARDS, UNSEEN, Positions, sample_history
from bonny_env.history import Event
from bonny_env.rules import Rules
from bonny_env.support import Array, Json, plain


class _Transfer(NamedTuple):
    """A card's way from a seat or the `DECK`, to a seat or the `DISCARDS`."""

    event: int
    giver: int
    taker: int
    card: int


class CardHistory:
    """How the cards have moved, as one seat saw it.

    Args:
        events: the history of this `seat`.
        start: the seat's `Game.view` of the position before them, unless they begin at the deal.
    """

    def __init__(self, events: Iterable[Event], rules: Rules, seat: int = 0, start: Json | None = None) -> None:
        self._seats, self._seat, self._transfers = rules.num_players, seat, list(_transfers(events))
        start = start or {"hand": [], "discard": [], "hand_sizes": [0]}
        hand, discards = _counts(start["hand"]), _counts(start["discard"])
        sizes = np.pad(start["hand_sizes"], (0, MAX_PLAYERS - len(start["hand_sizes"])))
        unseen = np.array(list(rules.deck.values())) - hand - discards
        self._deck_size = int(unseen.sum() + hand.sum() - sizes.sum())
        self._start = {"viewer": seat, "hand": hand, "hand_sizes": sizes, "discards": discards, "unseen": unseen}

    def adds_to_the_view(self) -> bool:
        """Whether it tells the seat more than the position does. Only a theft from the seat or a reshuffle can."""
        has_reshuffled = sum(each.giver == DECK for each in self._transfers) > self._deck_size
        return has_reshuffled or any(each.giver == self._seat and each.taker != DISCARDS for each in self._transfers)

    def known_cards(self) -> Array:
        """(seats, cards): those that were stolen from the seat, and that their thief must still hold."""
        known = np.zeros((self._seats, NUM_CARDS), np.int64)
        for _, giver, taker, card in self._transfers:
            if giver != DECK:
                which = slice(None) if card == UNSEEN else card  # an unseen theft may have taken any of them
                known[giver, which] = np.maximum(known[giver, which] - 1, 0)
            if giver == self._seat and taker != DISCARDS:
                known[taker, card] += 1
        return known

    def sample_hands(self, seeds: Array) -> Array:
        """(seeds, seats, cards): the hands after the last event."""
        return self._sample(seeds)[0][:, : self._seats]

    def sample_cards(self, rng: np.random.Generator) -> dict[int, int]:
        """By event, the card that was drawn, stolen or played."""
        cards = self._sample(rng.integers(2**64, size=1, dtype=np.uint64))[1]
        return {transfer.event: card for transfer, card in zip(self._transfers, cards, strict=True)}

    def _sample(self, seeds: Array) -> tuple[Array, list[int]]:
        return sample_history(self._transfers, seeds, deck_size=self._deck_size, **self._start)


def complete_history(events: list[Event], rules: Rules, rng: np.random.Generator) -> list[int]:
    """An id for each event of a seat's history, which must begin at the deal."""
    cards = CardHistory(events, rules).sample_cards(rng)
    return [FIRST_CARD_OUTCOME + cards[at] if event.id is None else event.id for at, event in enumerate(events)]


def _counts(words: Iterable[str]) -> Array:
    return np.bincount(np.array([Card[word.upper()] for word in words], int), minlength=NUM_CARDS)


def _transfers(events: Iterable[Event]) -> Iterable[_Transfer]:
    for at, event in enumerate(events):
        if event.kind in ("deal", "draw", "theft"):
            card = UNSEEN if event.id is None else event.id - FIRST_CARD_OUTCOME
            yield _Transfer(at, DECK if event.victim is None else event.victim, event.seat, card)
        elif event.kind == "action" and (played := MOVES[event.id or 0].card) is not None:
            yield _Transfer(at, event.seat, DISCARDS, int(played))


class Knowledge:
    def __init__(self, game: Positions, seat: int, past: CardHistory) -> None:
        self._game, self._seat, self.past = game, seat, past

    def worlds(self, seeds: ArrayLike) -> Positions:
        """For each seed, a game that the seat cannot tell from the real one."""
        keys = plain(seeds, np.uint64)
        games = self._game[np.zeros(len(keys), int)].resample(self._seat, keys)
        return games.update(hands=self.past.sample_hands(keys)) if self.past.adds_to_the_view() else games

    def deciding_actions(self) -> list[int]:
        """For the seat to act: its actions after which the active seat can force a win in this turn."""
        return self._game.deciding_actions(self.past.known_cards())

    def is_decided(self, action: int | None = None) -> bool:
        """Whether the seat can tell that the active one can force a win in this turn, now or after an action."""
        return self._game.is_decided(self._seat, self.past.known_cards(), action)
