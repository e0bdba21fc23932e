"""A new game: the deal and the roll-off."""

from bonny_env.compiler import rule
from bonny_env.components import ALL_SLOTS, NOBODY, NUM_CARDS, NUM_COLOURS, STARTING_DICE, Face, Phase
from bonny_env.engine.record.state import LOWEST_BIT, State, seat_after
from bonny_env.engine.scalar_rules.cards import count_cards, take_from_deck
from bonny_env.engine.scalar_rules.dice import showing
from bonny_env.engine.scalar_rules.turn import clear_table, start_turn


@rule
def set_up(game: State, seed: int) -> None:
    """Start again under the record's own rules, up to the first chance event."""
    game.seed = seed
    game.turn = game.active = game.to_act = 0
    game.winner = NOBODY
    clear_table(game)
    for card in range(NUM_CARDS):
        game.discard[card] = 0
    for seat in range(game.num_players):
        game.coins[seat] = game.starting_coins
        for colour in range(NUM_COLOURS):
            game.dice[seat, colour] = STARTING_DICE[colour]
        for card in range(NUM_CARDS):
            game.hands[seat, card] = 0
    count_cards(game)
    game.phase = Phase.DEAL
    if game.starting_cards == 0 or game.deck_size == 0:
        find_first_player(game)


@rule
def deal(game: State, card: int) -> None:
    take_from_deck(game, game.to_act, card)
    game.draws += 1
    game.to_act = seat_after(game, game.to_act, 1)
    if game.draws == game.starting_cards * game.num_players or game.deck_size == 0:
        find_first_player(game)


@rule
def find_first_player(game: State) -> None:
    game.leaders = (1 << game.num_players) - 1 if game.first_player == NOBODY else 1 << game.first_player
    go_on_with_roll_off(game)


@rule
def score_roll_off(game: State) -> None:
    coins = showing(game, Face.COIN)
    if coins > game.most_coins:
        game.most_coins = coins
        game.leaders = 0
    if coins == game.most_coins:
        game.leaders |= 1 << game.to_act
    game.contenders &= game.contenders - 1
    go_on_with_roll_off(game)


@rule
def go_on_with_roll_off(game: State) -> None:
    """The next contender throws. When all have, the leaders go again, until there is only one."""
    if game.contenders == 0:
        leaders = game.leaders
        game.leaders = game.most_coins = 0
        if leaders & (leaders - 1) == 0:
            start_turn(game, LOWEST_BIT[leaders])
            return
        game.contenders = leaders
    game.active = game.to_act = LOWEST_BIT[game.contenders]
    game.falling = ALL_SLOTS
    game.phase = Phase.ROLL_OFF
