"""Determinizes games that have a log: the hidden cards are dealt anew, in the hands and in the log alike.

A log may begin in mid-game. The cards at its start are worked out backwards, from what the viewer sees now.
"""

import numpy as np

from bonny_env.actions import MOVES
from bonny_env.compiler import kernel, rows_from, rule, run_rows, wide
from bonny_env.components import FIRST_CARD_OUTCOME, MAX_PLAYERS, NUM_CARDS
from bonny_env.engine.hidden_cards import card_history
from bonny_env.engine.hidden_cards.card_history import DECK, DISCARDS, START, TRANSFER, UNSEEN, Pass
from bonny_env.engine.record.event_ring import COUNT, HEADER, KINDS, NUM_CODES, Log, code_of, place_of
from bonny_env.engine.record.state import State, States
from bonny_env.engine.scalar_rules.cards import count_cards
from bonny_env.engine.scalar_rules.legal import find_legal
from bonny_env.support import Array, Record


def _meanings() -> Array:
    """By code: the giver, the taker and the card, or zeros where no card moves."""
    meanings = np.zeros((NUM_CODES, 3), np.int8)
    for seat, (action, move) in ((seat, each) for seat in range(MAX_PLAYERS) for each in enumerate(MOVES)):
        if move.card is not None:
            meanings[code_of(KINDS.index("action"), seat, action, 0)] = seat, DISCARDS, move.card
    for seat, victim, card in np.ndindex(MAX_PLAYERS, MAX_PLAYERS, NUM_CARDS):
        meanings[code_of(KINDS.index("theft"), seat, FIRST_CARD_OUTCOME + card, victim)] = victim, seat, card
        for kind in ("deal", "draw"):
            meanings[code_of(KINDS.index(kind), seat, FIRST_CARD_OUTCOME + card, 0)] = DECK, seat, card
    return meanings


_MEANINGS = _meanings()
_MOVES_A_CARD = _MEANINGS[:, 0] != _MEANINGS[:, 1]  # a damaged log may have a theft from oneself
#: The codes of the set-up's events.
_SET_UP = tuple(int(code_of(KINDS.index(kind), 0, 0, 0)) for kind in ("deal", "throw"))


def resample_with_logs(games: States, logs: Array, viewers: Array, seeds: Array, threads: int) -> None:
    """In place. A log that contradicts its game raises `ValueError`, with some rows changed."""
    events = logs.shape[1] - HEADER

    def resample_part(start: int, stop: int) -> None:
        room = (np.zeros(1, START), np.zeros(events, TRANSFER), Pass.for_transfers(events))
        part = slice(start, stop)
        if (row := _resample(games[part], logs[part], viewers[part], seeds[part], *room)) >= 0:
            raise ValueError(f"game {start + row}: its history does not lead to its position")

    run_rows(resample_part, len(games), threads)


@kernel
def _resample(
    games: States, logs: Array, viewers: Array, seeds: Array, starts: Array, listed: Array, room: Pass
) -> int:
    """Returns -1, or the row at which it failed."""
    for row in range(len(games)):
        game, log, start = games[row], logs[row], starts[0]
        transfers = listed[: read_transfers(log, viewers[row], listed)]
        if not find_start(game, viewers[row], transfers, begins_in_set_up(log), start):
            return row
        if card_history.find_pass(start, transfers, room, seeds[row], False) < 0:
            return row
        card_history.identify_the_rest(room, seeds[row], game.hands)
        for index in range(len(transfers)):
            place = place_of(log, transfers[index].event)
            log[place] += room.cards[room.moved[index]] - _MEANINGS[log[place], 2]  # a card's codes are in order
        game.seed = seeds[row]
        game.throws = game.draws = 0
        count_cards(game)
        find_legal(game)
    return -1


@rule
def first_event(log: Log) -> int:
    return max(0, wide(log[COUNT]) - (len(log) - HEADER))


@rule
def begins_in_set_up(log: Log) -> bool:
    return bool(log[COUNT] > 0 and _SET_UP[0] <= log[place_of(log, first_event(log))] < _SET_UP[1])


@rule
def read_transfers(log: Log, viewer: int, transfers: Array) -> int:
    """List them as the viewer saw them. Returns their number."""
    count = 0
    for event in range(first_event(log), log[COUNT]):  # few move a card, so a branch here would be guessed wrong
        transfers[np.uint64(count)].event = event
        count += wide(_MOVES_A_CARD[np.uint32(log[place_of(log, event)])])
    for index in rows_from(0, count):
        transfer = transfers[index]
        code = np.uint32(log[place_of(log, transfer.event)])
        transfer.giver, transfer.taker = _MEANINGS[code, 0], _MEANINGS[code, 1]
        is_seen = (transfer.taker == DISCARDS) | (transfer.taker == viewer) | (transfer.giver == viewer)
        transfer.card = _MEANINGS[code, 2] if is_seen else UNSEEN
    return count


@rule
def find_start(game: State, viewer: int, transfers: Array, is_set_up: bool, start: Record) -> bool:
    """Fill a `START`. Returns False if the transfers cannot have led to this game."""
    start.viewer = viewer
    for seat in range(MAX_PLAYERS):
        start.hand_sizes[seat] = game.hand_size[seat] if seat < game.num_players else 0
    for card in range(NUM_CARDS):
        start.hand[card], start.discards[card] = game.hands[viewer, card], game.discard[card]
    deck_size = wide(game.deck_size)
    for index in range(len(transfers)):
        giver, taker, card = transfers[index].giver, transfers[index].taker, transfers[index].card
        if max(giver, taker) >= game.num_players:
            return False
        if giver == DECK:
            deck_size += 1
        else:
            start.hand_sizes[giver] += 1
        if taker == DISCARDS:
            start.discards[card] -= 1
        else:
            start.hand_sizes[taker] -= 1
        if giver == viewer or taker == viewer:
            start.hand[card] += 1 if giver == viewer else -1

    has_reshuffled, outside_hands = False, 0
    for card in range(NUM_CARDS):
        has_reshuffled |= start.discards[card] < 0  # a card that was played is no longer among the discards
    for card in range(NUM_CARDS):
        start.discards[card] *= int(not has_reshuffled)  # they are gone, and so count as unseen
        start.unseen[card] = game.copies[card] - start.hand[card] - start.discards[card]
        outside_hands += game.copies[card] - start.discards[card]
        if start.hand[card] < 0 or start.unseen[card] < 0:
            return False
    for seat in range(MAX_PLAYERS):
        outside_hands -= start.hand_sizes[seat]
        if start.hand_sizes[seat] < 0:
            return False
    if not has_reshuffled:
        start.deck_sizes[0], start.options = deck_size, 1
        return True
    start.options = 0
    for size in range(max(outside_hands, 0) if is_set_up else 0, outside_hands + 1):
        if leads_to(game, size, outside_hands - size, transfers):
            start.deck_sizes[start.options] = size
            start.options += 1
    return bool(start.options > 0)


@rule
def leads_to(game: State, deck_size: int, discards: int, transfers: Array) -> bool:
    """Whether these numbers of cards at the start give the game's deck and discards."""
    since = 0  # the last reshuffle
    for index in range(len(transfers)):
        if transfers[index].giver == DECK and deck_size == 0:
            deck_size, discards, since = discards, 0, index
        deck_size -= int(transfers[index].giver == DECK)
        discards += int(transfers[index].taker == DISCARDS)
        if deck_size < 0:
            return False
    for card in range(NUM_CARDS if deck_size == game.deck_size else 0):
        played = 0
        for index in range(since, len(transfers)):
            played += int(transfers[index].taker == DISCARDS and transfers[index].card == card)
        if played != game.discard[card]:
            return False
    return bool(deck_size == game.deck_size)
