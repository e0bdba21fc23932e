"""The rules as numbers that a network can read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_env.components import MAX_PLAYERS, NUM_CARDS, NUM_COLOURS, NUM_FACES, PRINTED_DECK, SIDES_PER_DIE
from bonny_env.encoding.layout import CARDS_HALF, TO_GO_HALF, Field
from bonny_env.rules import MAX_STARTING_CARDS, MAX_TARGET, SKULLS_CARD_READINGS, SWITCHES, Rules, as_rules
from bonny_env.support import Floats

TABLE_SIZES = range(2, MAX_PLAYERS + 1)
#: The `rule_features` have these fields.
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
#: The `rule_features` have so many floats.
RULES_SIZE = sum(int(np.prod(field.shape)) for field in RULE_FIELDS)


def rule_features(rules: Rules) -> Floats:
    """Return the rules as 44 float32 numbers from 0 to 1, for a network to read. `RULE_FIELDS` has their layout.

    They tell any two rules apart, except that they leave out `max_turns` and `first_player`.
    """
    rules = as_rules(rules)
    numbers = vars(rules) | {
        "deck": list(rules.deck.values()),
        "sides": [count for die in rules.sides.values() for count in die],
        "skulls_card": SKULLS_CARD_READINGS.index(rules.skulls_card),
    }
    return np.array([numerator / denominator for numerator, denominator in feature_fractions(numbers)], np.float32)


def feature_fractions(rules: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    """Each feature's numerator and denominator, from the rules as ints or as JAX's scalars.

    `deck` and `sides` are flat lists of counts, and `skulls_card` is an index.
    """
    target, coins, cards = rules["target_coins"], rules["starting_coins"], sum(rules["deck"])
    at_least_one = cards + 1 // (cards + 1)  # `max` takes no traced numbers
    fractions: dict[str, list[tuple[Any, Any]]] = {
        "num_players": [(rules["num_players"] == size, 1) for size in TABLE_SIZES],
        "target_coins": [(target, MAX_TARGET), (target, target + TO_GO_HALF)],
        "deck": [(copies, copies + CARDS_HALF) for copies in rules["deck"]],
        "deck_shares": [(copies, at_least_one) for copies in rules["deck"]],
        "deck_size": [(cards, cards + sum(PRINTED_DECK)), (cards > 0, 1)],
        "switches": [(rules[name], 1) for name in SWITCHES],
        "skulls_card": [(rules["skulls_card"] == index, 1) for index in range(len(SKULLS_CARD_READINGS))],
        "sides": [(count, SIDES_PER_DIE) for count in rules["sides"]],
        "starting_coins": [(coins, coins + TO_GO_HALF)],
        "starting_cards": [(rules["starting_cards"], MAX_STARTING_CARDS)],
    }
    return [fraction for field in RULE_FIELDS for fraction in fractions[field.name]]
