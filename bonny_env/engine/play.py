"""The two ways in which a game moves: a seat acts, or chance does."""

from bonny_env.actions import Kind
from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, Phase
from bonny_env.engine.attacks import ask_targets, forbid
from bonny_env.engine.cards import discard, draw, steal
from bonny_env.engine.dice import accept_bust, look_at_throw, play_skulls, resolve_dice, throw
from bonny_env.engine.jit import rule
from bonny_env.engine.legal import find_legal
from bonny_env.engine.luck import face_on, lucky_card, lucky_sides
from bonny_env.engine.moves import CARD, KIND, SLOTS
from bonny_env.engine.setup import deal, score_roll_off
from bonny_env.engine.state import LOWEST_BIT, State
from bonny_env.engine.turn import carry_on, end_turn, gain_coins


@rule
def apply_action(game: State, action: int) -> None:
    """Play a legal action, up to the next choice or chance event."""
    kind = KIND[action]
    if SLOTS[action]:  # the roll, or a reroll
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
    """Take a possible outcome of the chance event that the game waits for. Dice fall lowest slot first."""
    if game.falling:
        game.faces[LOWEST_BIT[game.falling]] = outcome
        game.falling &= game.falling - 1
        if not game.falling:
            dice_have_fallen(game)
    else:
        card_comes_up(game, outcome - FIRST_CARD_OUTCOME)


@rule
def dice_have_fallen(game: State) -> None:
    game.throws += 1
    if game.phase == Phase.THROW:
        look_at_throw(game)
    else:
        score_roll_off(game)


@rule
def card_comes_up(game: State, card: int) -> None:
    if game.phase == Phase.DRAW:
        draw(game, card)
    elif game.phase == Phase.THEFT:
        steal(game, card)
    else:
        deal(game, card)


@rule
def play_luck(game: State) -> None:
    """Let the game's own luck decide, until a seat must choose or the game is over."""
    while game.phase > Phase.OVER:
        if game.falling:  # all at once, and by arithmetic, for a branch on each die would be mispredicted
            sides = lucky_sides(game)
            for slot in range(DICE_PER_SEAT):
                falls = game.falling >> slot & 1
                game.faces[slot] = falls * face_on(game, slot, sides) + (1 - falls) * game.faces[slot]
            game.falling = 0
            dice_have_fallen(game)
        else:
            card_comes_up(game, lucky_card(game))
    find_legal(game)
