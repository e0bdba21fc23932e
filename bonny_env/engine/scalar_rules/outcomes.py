"""The outcomes of one action, worked out on copies: whether it wins, and all that chance can make of it."""

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import byte, copy_record, kernel, wide
from bonny_env.components import DICE_PER_SEAT, NUM_CARDS, NUM_OUTCOMES, SKULLS_CARD_COINS, Phase
from bonny_env.engine.record.rule_fields import blank
from bonny_env.engine.record.state import States
from bonny_env.engine.scalar_rules.chance import ways_to
from bonny_env.engine.scalar_rules.dice import skulls_coins, skulls_resolves_die
from bonny_env.engine.scalar_rules.legal import find_legal, is_legal
from bonny_env.engine.scalar_rules.play import apply_action, apply_chance
from bonny_env.rules import Rules
from bonny_env.support import Array

#: Coins from one action: all dice, or `skulls` and the fourth die.
MOST_AT_ONCE = max(DICE_PER_SEAT, SKULLS_CARD_COINS + 1)
#: After one action: a card for each die, and room for those on the way there.
MOST_BRANCHES = NUM_CARDS**DICE_PER_SEAT + NUM_OUTCOMES


@kernel
def mark_wins(games: States, rows: Array, scratch: States, wins: Array) -> None:
    for index in range(len(rows)):
        game, after = games[rows[index]], scratch[0]
        if game.to_act == game.active and wide(game.coins[game.active]) + MOST_AT_ONCE >= game.target_coins:
            for action in range(NUM_ACTIONS):
                if is_legal(game, action):
                    copy_record(after, game)
                    apply_action(after, byte(action))
                    wins[index, action] = after.winner == game.to_act


@kernel
def branch(games: States, actions: Array, row: int, found: States, chances: Array, rows: Array) -> tuple[int, int]:
    """From this row on, while there is room. Returns the next row, and the number of branches."""
    settled = count = 0
    while row < len(games) and count + MOST_BRANCHES <= len(found):
        copy_record(found[count], games[row])
        apply_action(found[count], byte(actions[row]))
        chances[count], count = 1, count + 1
        while settled < count:
            game = found[settled]
            if game.phase <= Phase.OVER:
                find_legal(game)
                rows[settled], settled = row, settled + 1
                continue
            total = 0
            for outcome in range(NUM_OUTCOMES):
                total += ways_to(game, outcome)
            for outcome in range(NUM_OUTCOMES):
                if ways_to(game, outcome):
                    copy_record(found[count], game)
                    apply_chance(found[count], outcome)
                    chances[count], count = chances[settled] * ways_to(game, outcome) / total, count + 1
            count -= 1  # its last child takes its place
            copy_record(game, found[count])
            chances[settled] = chances[count]
        row += 1
    return row, count


def skulls_payout(rules: Rules) -> tuple[int, bool]:
    """The coins that a `skulls` card pays under these rules, and whether it resolves the fourth die."""
    game = blank([rules])[0]
    return skulls_coins(game), skulls_resolves_die(game)
