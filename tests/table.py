"""What the tests share: positions, random games, and a spread of rules."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

from bonny_agents.policies.bots import RandomBot
from bonny_env import Game, Rules

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"

SWITCHES = [
    {},
    {"reserve_exactly_one": True},
    {"skull_counts_as_reserve": False},
    {"skull_counts_as_reserve": False, "reserve_exactly_one": True},
    {"skulls_card": "coins"},
    {"skulls_card": "die"},
    {"skulls_card_is_free": True},
    {"card_after_bust": True},
    {"forbidden_stops_rotation": False, "deck": {"rotate": 25, "forbidden": 25}},
    {"first_player": 1, "target_coins": 3},
    {"max_turns": 7, "target_coins": 99},
    {"deck": {"coin": 1, "swap_die": 1, "skulls": 1, "steal_card": 2, "rotate": 1, "swap_all": 1, "forbidden": 1}},
    {"deck": dict.fromkeys(Rules().deck, 0)},
    {"deck": dict.fromkeys(Rules().deck, 25), "skulls_card_is_free": True, "card_after_bust": True, "target_coins": 40},
]
MANY_RULES = [Rules(num_players=players, **switch) for switch in SWITCHES for players in (2, 3, 4, 5)]


def label(rules):
    return f"{rules.num_players}p-{'-'.join(rules.differences(Rules(rules.num_players)))}"


def position(rules=None, *, chance=False, **keys):
    return Game.from_dict({"rules": rules or {}, **keys}, seed=0, explicit_chance=chance)


def play(game, *actions):
    for action in actions:
        game.step(action)
    return game.to_dict()


def random_game(rules, seed, **options):
    """The one game, at each of its positions, the last included."""
    game, rng = Game(rules, seed, **options), random.Random(seed)
    while not game.is_over:
        yield game
        game.step(rng.choice(game.legal_actions()))
    yield game


def finished(rules, seed, **options):
    *_, game = random_game(rules, seed, **options)
    return game


def random_actions(out, rng):
    return RandomBot().act(out.observation, out.action_mask, rng)


def ask_one(policy, game):
    rng = np.random.default_rng(0)
    return int(policy.act(game.observe(game.to_act)[None], game.action_mask()[None], rng)[0])


def python(code, *arguments, cwd=ROOT, **environment):
    """What a fresh interpreter prints."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
