"""Which actions are legal."""

from bonny_env.actions import MOVES, Kind, Move
from bonny_env.array_rules.games import Games, is_seated, seat_after
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.array_rules.ops import Mask, Number, any_of, bit_set, count, maximum, members, pick, total, where
from bonny_env.components import DICE_PER_SEAT, Card, Face, Phase


def legal_actions(game: Games) -> tuple[Mask, ...]:
    """A mask for each action id."""
    by_kind, rerolls, swaps = legal_kinds(game), legal_rerolls(game), legal_swaps(game)
    never = game.rules.num_players == 0

    def is_legal(move: Move) -> Mask:
        if move.kind == Kind.REROLL:
            return by_kind[move.kind] & rerolls[move]
        if move.target is None:
            return by_kind[move.kind]
        if move.target not in game.seats:
            return never
        return by_kind[move.kind] & (swaps[move] if move.kind == Kind.SWAP_DIE else is_seated(game, move.target))

    return tuple(map(is_legal, MOVES))


def forced_action(game: Games) -> Number:
    """The only legal action, or `NO_MOVE` where there are more or none."""
    legal = legal_actions(game)
    return where(count(legal) == 1, total(where(is_legal, action, 0) for action, is_legal in enumerate(legal)), NO_MOVE)


def legal_kinds(game: Games) -> dict[Kind, Mask]:
    """What the phase, the hand and the allowance permit."""
    phase, holds = game.phase, [copies > 0 for copies in pick(game.hands, game.to_act)]
    may_play = ((phase == Phase.BEFORE_ROLL) | (phase == Phase.AFTER_ROLL)) & ~game.card_played
    may_play_skulls = (phase == Phase.BUST) & (game.rules.skulls_card_is_free | ~game.card_played)
    return {
        Kind.PASS: any_of(phase == each for each in (Phase.BUST, Phase.RESPOND, Phase.AFTER_ROLL)),
        Kind.ROLL: phase == Phase.BEFORE_ROLL,
        Kind.STOP: phase == Phase.KEEP,
        Kind.REROLL: phase == Phase.KEEP,
        Kind.BOMB: phase == Phase.BOMB,
        Kind.SKULLS: may_play_skulls & holds[Card.SKULLS],
        Kind.FORBIDDEN: (phase == Phase.RESPOND) & holds[Card.FORBIDDEN],
        Kind.COIN: may_play & holds[Card.COIN],
        Kind.STEAL_CARD: may_play & holds[Card.STEAL_CARD],
        Kind.ROTATE_NEXT: may_play & holds[Card.ROTATE],
        Kind.ROTATE_PREVIOUS: may_play & holds[Card.ROTATE],
        Kind.SWAP_ALL: may_play & holds[Card.SWAP_ALL],
        Kind.SWAP_DIE: may_play & holds[Card.SWAP_DIE],
    }


def legal_rerolls(game: Games) -> dict[Move, Mask]:
    """Dice of the last throw that show no skull, as long as something new is reserved."""
    skulls = game.thrown & bit_set(face == Face.SKULL for face in game.faces)
    free = game.thrown & ~skulls
    new_skulls = where(game.rules.skull_counts_as_reserve, count(members(skulls, DICE_PER_SEAT)), 0)
    on_offer = count(members(free, DICE_PER_SEAT)) + new_skulls
    fewest_reserved = maximum(new_skulls, 1)
    fits = {
        dice: (on_offer > dice) & (~game.rules.reserve_exactly_one | (on_offer == fewest_reserved + dice))
        for dice in range(1, DICE_PER_SEAT)
    }
    chosen = {move: sum(1 << slot for slot in move.slots) for move in MOVES if move.kind == Kind.REROLL}
    return {move: (free & slots == slots) & fits[len(move.slots)] for move, slots in chosen.items()}


def legal_swaps(game: Games) -> dict[Move, Mask]:
    """Every colour that the active seat has, for every colour that a target has."""
    has = [
        [is_seated(game, places) & (dice > 0) for dice in pick(game.dice, seat_after(game, game.active, places))]
        for places in game.seats
    ]
    return {
        move: has[0][move.give] & has[move.target][move.take]
        for move in MOVES
        if move.give is not None and move.take is not None and move.target is not None and move.target in game.seats
    }
