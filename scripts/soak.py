"""Random play over all player counts and switches, with every invariant checked at every step.

The array rules play, as vector code, and the scalar rules must give the same at every step.

python scripts/soak.py [STEPS]
"""

import itertools
import sys

import numpy as np

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, Rules
from bonny_env.rules import SKULLS_CARD_READINGS, SWITCHES

GAMES = 1024


def all_rules(rng: np.random.Generator) -> list[Rules]:
    """Every combination of players and switches, in a random order, with all sorts of decks, dice and starts."""
    combinations = list(itertools.product((2, 3, 4, 5), SKULLS_CARD_READINGS, *[(False, True)] * len(SWITCHES)))
    rules = []
    for index in rng.permutation(len(combinations)):
        players, reading, *switches = combinations[index]
        most = rng.choice([0, 1, 3, 10, 25])
        deck = {card: int(rng.integers(most + 1)) for card in Rules().deck} if most != 10 else {}
        sizes = {"target_coins": int(rng.choice([3, 8, 20, 99])), "max_turns": int(rng.choice([20, 1000]))}
        start = {"starting_coins": int(rng.integers(sizes["target_coins"])), "starting_cards": int(rng.integers(11))}
        sides = {colour: rng.multinomial(4, [0.25] * 4) + np.array([1, 0, 0, 1]) for colour in Rules().sides}
        sizes |= start | {"sides": sides} if index % 2 else {}
        rules.append(
            Rules(players, deck=deck, skulls_card=reading, **sizes, **dict(zip(SWITCHES, switches, strict=True)))
        )
    return rules


def soak(rules: Rules, steps: int, rng: np.random.Generator) -> None:
    seed, bot, seats = int(rng.integers(2**63)), RandomBot(), rules.num_players
    batch, scalar = (
        BatchEnv(GAMES, rules, seed),
        BatchEnv(GAMES, rules, seed, history=1),
    )  # which needs the scalar rules
    out, expected = batch.reset(), scalar.reset()
    for _ in range(steps):
        actions = bot.act(out.observation, out.action_mask, rng)
        assert all(map(np.array_equal, batch.step(actions, out=out), scalar.step(actions, out=expected))), rules
        games = batch._batch.games.records  # a snapshot would work the deck out anew, and hide a fault
        assert games.tobytes() == scalar._batch.games.records.tobytes(), rules
        cards = sum(games["hands"][:, seat].astype(int) for seat in range(seats)) + games["deck"] + games["discard"]
        dice = games["dice"][:, :seats].astype(int)
        assert (cards == list(rules.deck.values())).all(), rules
        assert (np.einsum("gsc->gc", dice) == [seats, 2 * seats, seats]).all() and (dice @ [1, 1, 1] == 4).all(), rules
        assert games["coins"].max() < rules.target_coins, rules
        assert out.action_mask.any(axis=1).all() and ((out.to_act >= 0) & (out.to_act < seats)).all(), rules
        assert out.observation.min() >= 0 and out.observation.max() <= 1, rules
    BatchEnv(GAMES, rules).restore(batch.snapshot())  # raises on any position that contradicts itself


def main(steps: int) -> None:
    rng = np.random.default_rng(0)
    rules = all_rules(rng)[: max(1, steps // (GAMES * 200))]
    each = -(-steps // (GAMES * len(rules)))
    for one in rules:
        soak(one, each, rng)
    print(f"{each * GAMES * len(rules):,} steps under {len(rules)} sets of rules kept every invariant")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10**9)
