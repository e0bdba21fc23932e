"""What the tests share: positions, random games, and a spread of rules."""

import errno
import os
import random
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, Game, Replay, Rules
from bonny_env.array_rules.games import Games
from bonny_env.knowledge import complete_history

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


def quick_one_in(count, values):
    """As parameters, of which `make test` takes one in `count`, and `make test-slow` the others."""
    return [
        pytest.param(value, marks=[pytest.mark.slow] if index % count else []) for index, value in enumerate(values)
    ]


SOME_RULES_THEN_ALL = quick_one_in(5, MANY_RULES)


@st.composite
def any_rules(draw, **fixed):
    """Over the whole range of every field, but for games that stay short."""
    die = st.lists(st.integers(0, 3), min_size=6, max_size=6).map(lambda faces: [faces.count(f) for f in range(4)])
    players, target = fixed.get("num_players") or draw(st.integers(2, 5)), draw(st.integers(3, 12))
    sides = {colour: draw(die) for colour in Rules().sides}
    can_roll_off = any(0 < die[0] < 6 for die in sides.values())
    fields = {
        "num_players": players,
        "target_coins": target,
        "max_turns": draw(st.integers(1, 30)),
        "first_player": None if can_roll_off and draw(st.booleans()) else draw(st.integers(0, players - 1)),
        "deck": draw(st.dictionaries(st.sampled_from(list(Rules().deck)), st.integers(0, 25))),
        "skulls_card": draw(st.sampled_from(["both", "coins", "die"])),
        "sides": sides,
        "starting_coins": draw(st.integers(0, target - 1)),
        "starting_cards": draw(st.integers(0, 10)),
    }
    switches = {name: draw(st.booleans()) for name, value in Rules().to_dict().items() if isinstance(value, bool)}
    return Rules(**fields | switches | fixed)


def random_rules(count, seats, seed):
    """Over the whole range of every field, with up to this many seats. Half have scarce cards or many rotations."""
    rng, listed = np.random.default_rng(seed), []
    for index in range(count):
        players, target = int(rng.integers(2, seats + 1)) if index % 2 else seats, int(rng.choice([3, 5, 9, 20, 99]))
        deck = {card: int(rng.integers(rng.choice([2, 26]) if index % 4 else 2)) for card in Rules().deck}
        sides = {colour: rng.multinomial(6, rng.dirichlet([2] * 4)) for colour in Rules().sides}
        can_roll_off = any(0 < die[0] < 6 for die in sides.values())
        fields = {
            "max_turns": int(rng.choice([1, 6, 30, 1_000_000])),
            "first_player": None if can_roll_off and rng.random() < 0.7 else int(rng.integers(players)),
            "deck": deck | ({"rotate": 25, "forbidden": 15} if index % 4 == 2 else {}),
            "skulls_card": str(rng.choice(["both", "coins", "die"])),
            "starting_coins": int(rng.integers(target)),
            "starting_cards": int(rng.integers(11)),
        }
        switches = {name: rng.random() < 0.5 for name, value in Rules().to_dict().items() if isinstance(value, bool)}
        listed.append(Rules(players, target, sides=sides, **fields, **switches))
    return listed


def scalar_batch(*arguments, **options):
    """A `BatchEnv` that steps by the scalar rules, which one with a history does."""
    return BatchEnv(*arguments, **options, history=1)


def assert_same_games(games, positions):
    """The array rules' games, in NumPy, have every field of the engine's records."""
    for name in Games._fields[1:]:
        ours = np.moveaxis(np.array(getattr(games, name)), -1, 0)
        assert np.array_equal(ours, positions.records[name][tuple(map(slice, ours.shape))]), name


#: Tables of every size, with other dice, decks and starts.
MIXED = [
    Rules(target_coins=5),
    Rules(5, target_coins=6, sides={"red": (2, 1, 1, 2)}, starting_cards=5, card_after_bust=True),
    Rules.dice_only(num_players=3, target_coins=4, starting_coins=0),
    Rules(4, target_coins=7, max_turns=6, sides={"green": (0, 0, 3, 3)}, forbidden_stops_rotation=False),
    Rules(target_coins=4, reserve_exactly_one=True, starting_cards=0),
]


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


def twin_for(replay, seat):
    """A replay from the deal with other hidden cards, which looks the same to this seat."""
    events, twin = replay.game().history(seat), Game(replay.rules, 0, explicit_chance=True, record=True)
    for each in complete_history(events, replay.rules, np.random.default_rng(0)):
        (twin.apply_chance if twin.is_chance else twin.step)(each)
    assert twin.history(seat) == events and twin.events() != replay.game().events()
    return Replay.of(twin, replay.names)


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


class Witness:
    """A policy with memory that keeps all that it is told, and plays by it. `told` has what it knew at each choice."""

    name = "witness"

    def __init__(self):
        self.told = []

    def initial_state(self, count):
        return np.full(count, None, object)

    def act_from(self, state, seen, masks, events, rng):
        after, chosen = np.empty_like(state), []
        for row, news in enumerate(events):
            after[row] = (state[row] or ()) + tuple(map(tuple, news[news[:, 0] >= 0].tolist()))
            self.told.append((after[row], seen[row].tobytes()))
            legal = np.flatnonzero(masks[row])
            chosen.append(legal[len(after[row]) % len(legal)])
        return np.array(chosen), after


def full_disk():
    """A context in which no file can be written whole."""
    return mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
