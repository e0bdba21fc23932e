"""Bombs, thefts, trades and rotations, and the answers to them."""

from bonny_env.actions import Kind
from bonny_env.compiler import rule
from bonny_env.components import NUM_COLOURS, Card, Phase
from bonny_env.encoding.tables import GIVE, KIND, TAKE, TARGET
from bonny_env.engine.record.state import State, has_bit, seat_after
from bonny_env.engine.scalar_rules.cards import discard
from bonny_env.engine.scalar_rules.turn import carry_on, gain_coins


@rule
def is_rotation(action: int) -> bool:
    return bool(KIND[action] == Kind.ROTATE_NEXT or KIND[action] == Kind.ROTATE_PREVIOUS)


@rule
def is_target(game: State, seat: int) -> bool:
    return is_rotation(game.pending) or seat == seat_after(game, game.active, TARGET[game.pending])


@rule
def ask_targets(game: State) -> None:
    """Ask the next target that holds any card. With nobody left to ask, the pending attack lands."""
    seat = seat_after(game, game.to_act, 1)
    while seat != game.active:
        if is_target(game, seat) and game.hand_size[seat] > 0:
            game.to_act = seat
            game.phase = Phase.RESPOND
            return
        seat = seat_after(game, seat, 1)
    land_attack(game)


@rule
def forbid(game: State) -> bool:
    """The seat asked plays `forbidden`. Returns whether that cancels the attack."""
    discard(game, game.to_act, Card.FORBIDDEN)
    if is_rotation(game.pending) and not game.forbidden_stops_rotation:
        game.shielded |= 1 << game.to_act
        return False
    return True


@rule
def land_attack(game: State) -> None:
    kind = KIND[game.pending]
    target = seat_after(game, game.active, TARGET[game.pending])
    if kind == Kind.BOMB:
        if game.coins[target] > 0:
            game.coins[target] -= 1
            if gain_coins(game, 1):
                return
    elif kind == Kind.STEAL_CARD:
        if game.hand_size[target] > 0:
            game.to_act = target
            game.phase = Phase.THEFT
            return
    elif kind == Kind.SWAP_DIE:
        pass_die(game, game.active, target, GIVE[game.pending])
        pass_die(game, target, game.active, TAKE[game.pending])
    elif kind == Kind.SWAP_ALL:
        swap_all(game, target)
    else:
        rotate(game, 1 if kind == Kind.ROTATE_NEXT else game.num_players - 1)
    carry_on(game)


@rule
def pass_die(game: State, giver: int, taker: int, colour: int) -> None:
    game.dice[giver, colour] -= 1
    game.dice[taker, colour] += 1


@rule
def swap_all(game: State, seat: int) -> None:
    for colour in range(NUM_COLOURS):
        theirs = game.dice[seat, colour]
        game.dice[seat, colour] = game.dice[game.active, colour]
        game.dice[game.active, colour] = theirs


@rule
def rotate(game: State, places: int) -> None:
    """The active seat hands each unshielded seat its neighbour's dice, by swapping round the table."""
    seat = seat_after(game, game.active, places)
    while seat != game.active:
        if not has_bit(game.shielded, seat):
            swap_all(game, seat)
        seat = seat_after(game, seat, places)
