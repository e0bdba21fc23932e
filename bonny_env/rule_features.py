"""The rules as numbers that a network can read."""

import numpy as np
from numpy.typing import NDArray

from bonny_env.components import MAX_PLAYERS, NUM_CARDS, NUM_COLOURS, NUM_FACES, PRINTED_DECK, SIDES_PER_DIE
from bonny_env.layout import CARDS_HALF, TO_GO_HALF, Field
from bonny_env.rules import MAX_STARTING_CARDS, MAX_TARGET, SKULLS_CARD_READINGS, SWITCHES, Rules, as_rules

TABLE_SIZES = range(2, MAX_PLAYERS + 1)
RULE_FIELDS = (
    Field("num_players", (len(TABLE_SIZES),), "2, 3, 4 or 5 seats, one-hot"),
    Field("target_coins", (2,), "the target n, as n / 99 and as n / (n + 8)"),
    Field("deck", (NUM_CARDS,), "copies n of each card, as n / (n + 4)"),
    Field("deck_shares", (NUM_CARDS,), "each card's share of all cards"),
    Field("deck_size", (2,), "all cards n, as n / (n + 55), and whether there are any"),
    Field("switches", (len(SWITCHES),), "the rules that are true or false, in the order of their fields"),
    Field("skulls_card", (len(SKULLS_CARD_READINGS),), "both, coins or die, one-hot"),
    Field("sides", (NUM_COLOURS, NUM_FACES), "the chance of each face on each colour of die"),
    Field("starting_coins", (), "those coins n, as n / (n + 8)"),
    Field("starting_cards", (), "those cards, over 10"),
)
RULES_SIZE = sum(int(np.prod(field.shape)) for field in RULE_FIELDS)


def rule_features(rules: Rules) -> NDArray[np.float32]:
    """The rules as RULES_SIZE numbers from 0 to 1, for a network to read.

    They tell any two rules apart, but for `max_turns` and `first_player`.
    """
    rules = as_rules(rules)
    target, cards = rules.target_coins, sum(rules.deck.values())
    values: dict[str, list[float]] = {
        "num_players": [rules.num_players == size for size in TABLE_SIZES],
        "target_coins": [target / MAX_TARGET, target / (target + TO_GO_HALF)],
        "deck": [copies / (copies + CARDS_HALF) for copies in rules.deck.values()],
        "deck_shares": [copies / max(cards, 1) for copies in rules.deck.values()],
        "deck_size": [cards / (cards + sum(PRINTED_DECK)), cards > 0],
        "switches": [getattr(rules, name) for name in SWITCHES],
        "skulls_card": [rules.skulls_card == reading for reading in SKULLS_CARD_READINGS],
        "sides": [count / SIDES_PER_DIE for die in rules.sides.values() for count in die],
        "starting_coins": [rules.starting_coins / (rules.starting_coins + TO_GO_HALF)],
        "starting_cards": [rules.starting_cards / MAX_STARTING_CARDS],
    }
    return np.array([number for field in RULE_FIELDS for number in values[field.name]], np.float32)
