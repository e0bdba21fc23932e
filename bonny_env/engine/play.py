"""The two ways in which a game moves: a seat acts, or chance does."""

from bonny_env.actions import Kind
from bonny_env.components import FIRST_CARD_OUTCOME, Phase
from bonny_env.engine.attacks import ask_targets, forbid
from bonny_env.engine.cards import discard, draw, steal
from bonny_env.engine.dice import accept_bust, land, look_at_throw, play_skulls, resolve_dice, throw
from bonny_env.engine.jit import rule
from bonny_env.engine.legal import find_legal
from bonny_env.engine.luck import lucky_outcome
from bonny_env.engine.moves import CARD, KIND, SLOTS
from bonny_env.engine.setup import deal, score_roll_off
from bonny_env.engine.state import ALL_SLOTS, State
from bonny_env.engine.turn import carry_on, end_turn, gain_coins


@rule
def apply_action(game: State, action: int) -> None:
    """Play a legal action, up to the next choice or chance event."""
    kind = KIND[action]
    if kind == Kind.ROLL:
        throw(game, ALL_SLOTS)
    elif kind == Kind.REROLL:
        throw(game, SLOTS[action])
    elif kind == Kind.STOP:
        resolve_dice(game)
    elif kind == Kind.SKULLS:
        play_skulls(game)
    elif kind == Kind.COIN:
        spend_allowance(game, action)
        if not gain_coins(game, 1):
            carry_on(game)
    elif kind == Kind.PASS and game.phase == Phase.BUST:
        accept_bust(game)
    elif kind == Kind.PASS and game.phase == Phase.AFTER_ROLL:
        end_turn(game)
    elif kind == Kind.FORBIDDEN and forbid(game):
        carry_on(game)
    else:  # an attack begins, or goes on after an answer
        if game.phase != Phase.RESPOND:
            launch(game, action)
        ask_targets(game)


@rule
def spend_allowance(game: State, action: int) -> None:
    discard(game, game.active, CARD[action])
    game.card_played = True


@rule
def launch(game: State, attack: int) -> None:
    if KIND[attack] == Kind.BOMB:
        game.bombs -= 1
    else:
        spend_allowance(game, attack)
    game.pending = attack


@rule
def apply_chance(game: State, outcome: int) -> None:
    """Take a possible outcome of the chance event that the game waits for."""
    if game.phase == Phase.THROW:
        if land(game, outcome):
            look_at_throw(game)
    elif game.phase == Phase.DRAW:
        draw(game, outcome - FIRST_CARD_OUTCOME)
    elif game.phase == Phase.THEFT:
        steal(game, outcome - FIRST_CARD_OUTCOME)
    elif game.phase == Phase.DEAL:
        deal(game, outcome - FIRST_CARD_OUTCOME)
    elif land(game, outcome):
        score_roll_off(game)


@rule
def play_luck(game: State) -> None:
    """Let the game's own luck decide, until a seat must choose or the game is over."""
    while game.phase > Phase.OVER:
        apply_chance(game, lucky_outcome(game))
    find_legal(game)
