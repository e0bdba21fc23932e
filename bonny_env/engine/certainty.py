"""Works out exactly whether the active seat can force a win within its turn, whatever the dice and the rivals do.

It is an AND-OR search over the rules. The cards that the viewer cannot see count against the active seat: every
rival answers with `forbidden` if it can hold one, any unseen card can be drawn, and an active rival has only the cards
that it is known to hold.
"""

import numpy as np

from bonny_env.actions import MOVES
from bonny_env.compiler import bound, kernel, rule, wide
from bonny_env.components import MAX_PLAYERS, NOBODY, NUM_CARDS, Card, Phase
from bonny_env.engine.record.state import State, States, seat_after
from bonny_env.engine.scalar_rules.outcomes import MOST_AT_ONCE
from bonny_env.engine.single_game import SingleGame
from bonny_env.support import Array

#: Coins from one turn: the dice, and a `coin` card.
_MOST_IN_A_TURN = MOST_AT_ONCE + 1
_NOTHING_KNOWN = np.zeros((MAX_PLAYERS, NUM_CARDS), np.int64)


class TurnSearch:
    """From one position. `known` has the (seats, cards) that the viewer knows its rivals to hold."""

    def __init__(self, games: States, viewer: int, known: Array | None) -> None:
        self._root, self._known = SingleGame(games.tobytes(), draws_chance=False), _NOTHING_KNOWN.copy()
        if known is not None:
            self._known[: len(known)] = known
            self._known[:, Card.FORBIDDEN] = 0  # it counts as unseen, since the search may play it
        self._viewer = viewer
        self._active, self._turn = int(games["active"][0]), int(games["turn"][0])
        self._is_in_reach = int(games["coins"][0, self._active]) + _MOST_IN_A_TURN >= games["target_coins"][0]
        self._found: dict[tuple[bytes, bool], bool] = {}
        self._look = bound(_look, None, self._root.record, viewer, _NOTHING_KNOWN)

    def is_decided(self, action: int | None) -> bool:
        return (
            self._wins(self._root, self._known) if action is None else self._wins_after(self._root, action, self._known)
        )

    def _wins_after(self, game: SingleGame, step: int, known: Array) -> bool:
        """`step` is a legal action, or a possible outcome."""
        after = SingleGame(bytes(game.raw), draws_chance=False)
        (after.act if game.status.phase < Phase.OVER else after.take_outcome)(step)
        is_rivals_card = game.status.to_act == self._active != self._viewer and MOVES[step].card is not None
        return self._wins(after, _NOTHING_KNOWN if game.status.phase is Phase.THEFT or is_rivals_card else known)

    def _wins(self, game: SingleGame, known: Array) -> bool:
        turn, winner = self._look(game.record, self._viewer, known)
        if game.status.phase is Phase.OVER or turn != self._turn or not self._is_in_reach:
            return bool(winner == self._active)
        key = bytes(game.raw), known is _NOTHING_KNOWN
        if key not in self._found:
            game = SingleGame(key[0], draws_chance=False)  # its legal actions are now those of the assumed hands
            steps = game.status.legal or sorted(game.chances(), reverse=True)  # a skull is likeliest to refute
            combine = any if game.status.to_act == self._active else all
            self._found[key] = combine(self._wins_after(game, step, known) for step in steps)
        return self._found[key]


@kernel
def _look(games: States, viewer: int, known: Array) -> tuple[int, int]:
    """Returns the turn and the winner."""
    game = games[0]
    if viewer != NOBODY:
        _assume_the_worst(game, viewer, known)
    return game.turn, game.winner


@rule
def _assume_the_worst(game: State, viewer: int, known: Array) -> None:
    """The deck, and each hand with a card that is not known, has every unseen card at once. The sizes stay."""
    for card in range(NUM_CARDS):
        unseen = wide(game.copies[card]) - wide(game.discard[card]) - wide(game.hands[viewer, card])
        for seat in range(game.num_players):
            unseen -= known[seat, card]
        game.deck[card] = max(unseen, 0)
    for place in range(1, game.num_players):
        seat = seat_after(game, viewer, place)
        unknown = wide(game.hand_size[seat])
        for card in range(NUM_CARDS):
            unknown -= known[seat, card]
        for card in range(NUM_CARDS):
            may_hold_any = unknown > 0 and seat != game.active
            game.hands[seat, card] = known[seat, card] + (wide(game.deck[card]) if may_hold_any else 0)
