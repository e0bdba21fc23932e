"""One step: a seat acts, chance has its say, and the turn goes on."""

import numpy as np

from bonny_env.actions import COIN, FORBIDDEN, PASS, SKULLS, STOP
from bonny_env.array_rules.attacks import ask_targets, forbid, launch
from bonny_env.array_rules.cards import await_draw, draw, play_card, steal
from bonny_env.array_rules.chance import THROWS, below, bits_at
from bonny_env.array_rules.dice import accept_bust, land_dice, play_skulls, resolve_dice, throw_dice
from bonny_env.array_rules.games import Games, update
from bonny_env.array_rules.moves import NO_MOVE, slots_of
from bonny_env.array_rules.ops import Number, cast, pick, shared, where, while_any
from bonny_env.array_rules.turn import CARRY_ON, carry_on, gain_coins, spend_allowance, stop_if_won
from bonny_env.components import Phase


def play_move(game: Games, action: Number) -> Games:
    """Play each game's legal action and the chance after it. A game whose action is `NO_MOVE` stays as it is."""
    acted = stop_if_won(apply_action(game, shared(action)))
    acted = Games._make(new if new is old else shared(new) for new, old in zip(acted, game, strict=True))
    return carry_on(draw_chance(acted))


def apply_action(game: Games, action: Number) -> Games:
    """Up to the next choice or chance event."""
    passes, phase = action == PASS, game.phase
    game = play_card(update(game, action != NO_MOVE, phase=CARRY_ON), action)
    game = throw_dice(game, slots_of(action))
    game = resolve_dice(game, action == STOP)
    game = play_skulls(game, action == SKULLS)
    game = gain_coins(game, 1, action == COIN)
    game = accept_bust(game, passes & (phase == Phase.BUST))
    game = spend_allowance(game, passes & (phase == Phase.AFTER_ROLL))  # which ends the turn
    game, attacks = launch(game, action)
    game, shields = forbid(game, action == FORBIDDEN)
    return ask_targets(game, attacks | shields | passes & (phase == Phase.RESPOND))


def draw_chance(game: Games) -> Games:
    """A game awaits a throw, a theft or draws, and never two of these, so one hash serves all three."""
    game = await_draw(game)
    throws, steals = game.phase == Phase.THROW, game.phase == Phase.THEFT
    cards = cast(where(steals, pick(game.hand_size, game.to_act), game.deck_size), np.uint16)
    event = where(throws, game.throws, cast(game.draws, np.uint32))
    outcome = shared(below(bits_at(game, event), where(throws, THROWS, cards)))
    game = draw(steal(land_dice(game, outcome), outcome), outcome)
    return while_any(lambda game: game.phase == Phase.DRAW, draw_again, game)


def draw_again(game: Games) -> Games:
    return draw(game, below(bits_at(game, game.draws), game.deck_size))
