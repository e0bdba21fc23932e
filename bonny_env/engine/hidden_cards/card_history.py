"""Samples the cards that a seat did not see in its history, so that all it did see still happens.

A *pass* follows the history once. A hidden card stays unidentified until a play or a theft shows what it is. That can
lead to a dead end, and then the random choices just before it are made again. Only what the seat saw is read, so the
result cannot leak the true cards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonny_env.compiler import kernel, rule, wide
from bonny_env.components import MAX_PLAYERS, NUM_CARDS
from bonny_env.encoding.layout import record_type
from bonny_env.engine.scalar_rules.chance import below, keyed
from bonny_env.support import Array, Bits, Record

#: As a transfer's giver, its taker and its card.
DECK = DISCARDS = UNSEEN = -1
#: A card's way from a seat or the deck to a seat or the discards, and the number of that event.
TRANSFER = record_type([(name, np.int32) for name in ("event", "giver", "taker", "card")])
MOST_CARDS = 255
#: The cards before the first transfer, as the viewer knows them.
START = record_type(
    [
        ("viewer", np.int32),
        ("hand", np.int32, (NUM_CARDS,)),
        ("hand_sizes", np.int32, (MAX_PLAYERS,)),
        ("discards", np.int32, (NUM_CARDS,)),
        ("unseen", np.int32, (NUM_CARDS,)),
        # The sizes that the deck can have had. Unseen cards that are neither in it nor in a hand are discards.
        ("deck_sizes", np.int32, (MOST_CARDS + 1,)),
        ("options", np.int32),
    ]
)
#: A pile has the unidentified cards of one shuffle: a count for each kind, the number that are any of the first
#: pile's, and the sum of these.
_OF_FIRST_PILE, _TOTAL = NUM_CARDS, NUM_CARDS + 1
#: Each transfer can bring a shuffle. The first deck, the first discards and the last discards are piles too.
_PILES_BESIDE_SHUFFLES = 3
#: Effort is counted in transfers followed, of which a second has about 30 million. The worlds of one call share their
#: passes once they have used the first amount. A history that needs the second is taken to be impossible.
SHARED_EFFORT, MOST_EFFORT = 300_000, 200_000_000
#: What a pass costs beside its transfers.
_OVERHEAD = 10
#: The chance with which the search goes on from a pass that ended sooner than the one before.
_SETBACK = 0.01


class Pass(NamedTuple):
    """Room for one pass. Every card that is in a hand at the start, or is drawn, gets a number."""

    #: By seat, the numbers of its cards and how many those are.
    hands: Array
    hand_sizes: Array
    #: By number, the card or `UNSEEN`, and its pile.
    cards: Array
    pile_of: Array
    piles: Array
    #: By transfer, the number of the card that moved.
    moved: Array
    #: Random bits for the deck's size and for each transfer: those of the best pass so far, and of the present one.
    best: Array
    trial: Array

    @classmethod
    def for_transfers(cls, count: int) -> "Pass":
        return cls(
            hands=np.zeros((MAX_PLAYERS, MOST_CARDS), np.int64),
            hand_sizes=np.zeros(MAX_PLAYERS, np.int64),
            cards=np.zeros(MOST_CARDS + count, np.int64),
            pile_of=np.zeros(MOST_CARDS + count, np.int64),
            piles=np.zeros((count + _PILES_BESIDE_SHUFFLES, _TOTAL + 1), np.int64),
            moved=np.zeros(count, np.int64),
            best=np.zeros(count + 1, np.uint64),
            trial=np.zeros(count + 1, np.uint64),
        )


def sample_history(
    transfers: Sequence[tuple[int, int, int, int]], seeds: Array, **start: Record
) -> tuple[Array, list[int]]:
    """For each uint64 seed the (5, cards) hands at the end, and for the last seed the card of each transfer.

    `start` has the fields of `START`, with one `deck_size` for the last two. An impossible history raises `ValueError`.
    """
    first = np.zeros(1, START)
    listed = np.array(list(transfers), np.int32).reshape(-1, 4).view(TRANSFER)[:, 0].copy()
    first["deck_sizes"][0, 0], first["options"] = start.pop("deck_size"), 1
    for name, values in start.items():
        first[name] = values
    hands = np.zeros((len(seeds), MAX_PLAYERS, NUM_CARDS), np.uint8)
    room = Pass.for_transfers(len(listed))
    if not _sample_worlds(first, listed, room, seeds, hands):
        raise ValueError("no deal of the hidden cards agrees with this history")
    return hands, room.cards[room.moved].tolist()


@kernel
def _sample_worlds(starts: Array, transfers: Array, room: Pass, seeds: Array, hands: Array) -> bool:
    effort = 0
    for world in range(len(seeds)):
        is_shared = effort * len(seeds) > SHARED_EFFORT * world
        spent = find_pass(starts[0], transfers, room, seeds[world], is_shared)
        if spent < 0:
            return False
        effort += spent - len(transfers) - _OVERHEAD
        identify_the_rest(room, seeds[world], hands[world])
    return True


@rule
def find_pass(start: Record, transfers: Array, room: Pass, seed: Bits, repeats_the_last: bool) -> int:
    """Leave a whole pass in `room`. Returns the effort, or -1 if there is none."""
    count, reached, effort, attempt = len(transfers), -1, 0, 0
    while effort < MOST_EFFORT:
        bits, first, rate = keyed(seed, attempt), 0, 0.0 if repeats_the_last else 1.0
        if reached >= 0:
            first = max(0, reached + 1 - int((count + 2) ** uniform(keyed(bits, 0))))
            rate = uniform(keyed(bits, 1))
        for index in range(count + 1):
            is_new = index >= first and (rate == 1 or uniform(keyed(bits, 2 * index + 3)) < rate)
            room.trial[index] = keyed(bits, 2 * index + 4) if is_new else room.best[index]
        followed = follow(start, transfers, room)
        effort, attempt = effort + count + _OVERHEAD, attempt + 1
        if followed >= reached or uniform(keyed(bits, 2)) < _SETBACK:
            reached = followed
            for index in range(count + 1):
                room.best[index] = room.trial[index]
        if followed == count:
            return effort
    return -1


@rule
def follow(start: Record, transfers: Array, room: Pass) -> int:
    """Make the pass that `room.trial` chooses. Returns how many of the transfers could happen."""
    deck, deck_size = 0, wide(start.deck_sizes[below(room.trial[0], start.options)])  # the discards are the next pile
    numbered = lay_out(start, deck_size, room)
    for index in range(len(transfers)):
        giver, taker, card = transfers[index].giver, transfers[index].taker, transfers[index].card
        if giver == DECK and deck_size == 0:
            deck, deck_size = deck + 1, room.piles[deck + 1, _TOTAL]
            for column in range(_TOTAL + 1):
                room.piles[deck + 1, column] = 0
        if giver == DECK:
            number, numbered, deck_size = numbered, numbered + 1, deck_size - 1
            room.cards[number], room.pile_of[number] = UNSEEN, deck
            if deck_size < 0 or chance_to_be(room, number, card) == 0:
                return index
        else:
            number = take(room, giver, card, uniform(room.trial[index + 1]))
            if number < 0:
                return index
        if card != UNSEEN and room.cards[number] == UNSEEN:
            identify(room, number, card, uniform(keyed(room.trial[index + 1], 0)))
        if taker == DISCARDS:
            room.piles[deck + 1, card] += 1
            room.piles[deck + 1, _TOTAL] += 1
        else:
            give(room, taker, number)
        room.moved[index] = number
    return len(transfers)


@rule
def lay_out(start: Record, deck_size: int, room: Pass) -> int:
    """Fill the first two piles and the hands. Returns how many cards have a number."""
    numbered = unseen = discards = 0
    for seat in range(MAX_PLAYERS):
        room.hand_sizes[seat] = 0
        for _ in range(0 if seat == start.viewer else start.hand_sizes[seat]):
            room.cards[numbered], room.pile_of[numbered] = UNSEEN, 0
            give(room, seat, numbered)
            numbered += 1
    held_by_rivals = numbered
    for card in range(NUM_CARDS):
        room.piles[0, card], room.piles[1, card] = start.unseen[card], start.discards[card]
        unseen, discards = unseen + start.unseen[card], discards + start.discards[card]
        for _ in range(start.hand[card]):
            room.cards[numbered] = card
            give(room, start.viewer, numbered)
            numbered += 1
    room.piles[0, _OF_FIRST_PILE], room.piles[1, _OF_FIRST_PILE] = 0, unseen - held_by_rivals - deck_size
    room.piles[0, _TOTAL], room.piles[1, _TOTAL] = unseen, discards + room.piles[1, _OF_FIRST_PILE]
    return numbered


@rule
def identify_the_rest(room: Pass, seed: Bits, hands: Array) -> None:
    """After a whole pass, draw what the cards that are left in the hands are, and count them into (5, cards)."""
    for seat in range(MAX_PLAYERS):
        for card in range(NUM_CARDS):
            hands[seat, card] = 0
        for place in range(room.hand_sizes[seat]):
            number = room.hands[seat, place]
            if room.cards[number] == UNSEEN:
                bits, pile = keyed(seed, MOST_EFFORT + number), room.pile_of[number]  # beyond the keys of the attempts
                column = remove_any(room.piles[pile], bits)
                room.cards[number] = remove_any(room.piles[0], keyed(bits, 0)) if column == _OF_FIRST_PILE else column
            hands[seat, room.cards[number]] += 1


@rule
def remove_any(pile: Array, bits: Bits) -> int:
    """Take a random card out of a pile. Returns its column."""
    position, column, passed = below(bits, pile[_TOTAL]), 0, 0
    for each in range(NUM_CARDS):
        passed += pile[each]
        column += int(passed <= position)
    pile[column] -= 1
    pile[_TOTAL] -= 1
    return column


@rule
def give(room: Pass, seat: int, number: int) -> None:
    room.hands[seat, room.hand_sizes[seat]] = number
    room.hand_sizes[seat] += 1


@rule
def take(room: Pass, seat: int, card: int, draw: float) -> int:
    """Remove from a hand one that can be this card. Returns its number, or -1 if there is none."""
    hand, size, total, chosen = room.hands[seat], room.hand_sizes[seat], 0.0, -1
    for place in range(size):
        total += chance_to_be(room, hand[place], card)
    remaining = draw * total
    for place in range(size):
        chance = chance_to_be(room, hand[place], card)
        if chance > 0 and remaining >= 0:
            chosen, remaining = place, remaining - chance
    if chosen < 0:
        return -1
    number = hand[chosen]
    hand[chosen], room.hand_sizes[seat] = hand[size - 1], size - 1
    return wide(number)


@rule
def chance_to_be(room: Pass, number: int, card: int) -> float:
    if card == UNSEEN or room.cards[number] != UNSEEN:
        return 1.0 if card == UNSEEN or card == room.cards[number] else 0.0
    pile = room.piles[room.pile_of[number]]
    return float((pile[card] + expected_from_first_pile(room, pile, card)) / pile[_TOTAL])


@rule
def expected_from_first_pile(room: Pass, pile: Array, card: int) -> float:
    return float(pile[_OF_FIRST_PILE] * room.piles[0, card] / max(room.piles[0, _TOTAL], 1))


@rule
def identify(room: Pass, number: int, card: int, draw: float) -> None:
    pile = room.piles[room.pile_of[number]]
    if draw * (pile[card] + expected_from_first_pile(room, pile, card)) < pile[card]:
        pile[card] -= 1
    else:
        pile[_OF_FIRST_PILE] -= 1
        room.piles[0, card] -= 1
        room.piles[0, _TOTAL] -= 1
    pile[_TOTAL] -= 1
    room.cards[number] = card


@rule
def uniform(bits: Bits) -> float:
    """Random bits as a number from 0 up to 1."""
    return float(bits >> np.uint64(24)) / 2.0**40
