"""The two ways in which a game moves: a seat acts, or chance does."""

from bonny_env.actions import Kind
from bonny_env.compiler import byte, rule
from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, Phase
from bonny_env.encoding.tables import CARD, KIND, SLOTS
from bonny_env.engine.record.event_ring import Log, note_action, note_card, note_dice
from bonny_env.engine.record.state import LOWEST_BIT, State
from bonny_env.engine.scalar_rules.attacks import ask_targets, forbid
from bonny_env.engine.scalar_rules.cards import discard, draw, steal
from bonny_env.engine.scalar_rules.chance import drawn_card, drawn_sides, face_on
from bonny_env.engine.scalar_rules.dice import accept_bust, look_at_throw, play_skulls, resolve_dice, throw
from bonny_env.engine.scalar_rules.dice_luck import Luck, note_luck
from bonny_env.engine.scalar_rules.legal import find_legal, forced_action
from bonny_env.engine.scalar_rules.setup import deal, score_roll_off
from bonny_env.engine.scalar_rules.turn import carry_on, end_turn, gain_coins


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
def draw_chance(game: State, log: Log) -> None:
    """Let the game's seed decide, until a seat must choose or the game is over."""
    while game.phase > Phase.OVER:
        if game.falling:  # all at once, and by arithmetic, for a branch on each die would be mispredicted
            sides = drawn_sides(game)
            for slot in range(DICE_PER_SEAT):
                falls = game.falling >> slot & 1
                game.faces[slot] = falls * face_on(game, slot, sides) + (1 - falls) * game.faces[slot]
            note_dice(log, game)
            game.falling = 0
            dice_have_fallen(game)
        else:
            card = drawn_card(game)
            note_card(log, game, card)
            card_comes_up(game, card)
    find_legal(game)


@rule
def play_move(game: State, action: int, skip_forced: bool, log: Log, luck: Luck) -> None:
    """Play a legal action and the chance after it, and with `skip_forced` all later moves that are no choice."""
    while action >= 0:
        note_action(log, game, action)
        apply_action(game, byte(action))
        draw_chance(game, log)
        note_luck(luck, game, SLOTS[action])
        action = forced_action(game) if skip_forced else -1
