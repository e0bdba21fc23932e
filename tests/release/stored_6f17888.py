"""What `record.py` stores for release 6f17888, and the tests then open. Paths are relative to the folder of samples."""

import jax
import numpy as np
from torch import nn

from bonny_agents import Mixture, benchmark, load, match, payoffs
from bonny_agents.storage.shipped import STRANGERS
from bonny_env import BatchEnv, Game, Rules, SelfPlayEnv
from bonny_env.adapters import jax as bonny_jax
from bonny_env.seating import Follower
from bonny_train import exploit, load_module, ppo_loss
from tests.release import stored_215ee94
from tests.release.games import SHORT, pick, play_batch, play_vector, vector
from tests.table import MIXED

OTHER = Rules(3, target_coins=9, sides={"red": (2, 1, 1, 2)}, starting_coins=1, starting_cards=5)


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.policy, self.value = nn.Linear(160, 4), nn.Linear(4, 70), nn.Linear(4, 3)

    def forward(self, observation):
        features = self.hidden(observation).relu()
        return self.policy(features), self.value(features)


def quiet_loss(batch, outputs):
    loss, metrics = ppo_loss(batch, outputs)
    return loss + batch.config.extra["size_weight"] * outputs[0].square().mean(), metrics


#: "lenient" and "idle" have settings that this release took and did not obey.
RUNS = {
    "vary": {
        "vary": {"num_players": [2, 3], "target_coins": "5..8", "sides": {"red": "0..1"}},
        "hold_out": [{"num_players": 3, "target_coins": 6}],
        "architecture": "symmetric",
        "opponents": ["greedy-v0", "past"],
    },
    "strangers": {"opponents": ["train-strangers-v0"], "opponent_share": 1.0, "architecture": "counting"},
    "mixture": {"opponents": [{"greedy-v0": 1, "vary": 3}], "opponent_share": 0.5},
    "own": {"extra": {"size_weight": 0.001, "unread": 1}},
    "lenient": {
        "rules": Rules(3, target_coins=7, max_turns=14, first_player=2),
        "vary": {"num_players": [2, 3, 4], "target_coins": "5..8"},
        "hold_out": [{"num_players": 5, "target_coins": 6}],
        "rivals_alike": 0.1,
    },
    "idle": {"opponent_share": 0.5, "pool_size": 2, "keep_hands": True, "extra": {"unread": 1}, "eval_seconds": 3.0},
}


def own_code(run):
    """What `train` gets for this run besides its config."""
    return {"network": Small(), "loss": quiet_loss} if run == "own" else {}


def outputs_of(run):
    policy = load_module(run, Small()) if run == "own" else run
    rules = Rules(3, target_coins=7, max_turns=14, first_player=2) if run == "lenient" else SHORT
    return match(policy, "greedy-v0", rules, 90, keep_outcomes=True).outcomes.tolist()


class Counter:
    """A user's policy with memory."""

    def initial_state(self, count):
        return np.zeros(count, int)

    def act_from(self, state, observation, action_mask, events, rng):
        return np.array([pick(mask, step) for mask, step in zip(action_mask, state, strict=True)]), state + 1


JOURNALS = {
    **{name: stored_215ee94.JOURNALS[name] for name in ("bots", "function", "model")},
    "memory": lambda path: match(Counter(), "greedy-v0", SHORT, 12, journal=path),
    "chairs": lambda path: match("adaptive-v0", ["test-grudge-v0", "test-timid-v0"], Rules(3), 6, journal=path),
    "drawn": lambda path: match("greedy-v0", Mixture({"vary": 1, "heuristic-v0": 2}), SHORT, 12, journal=path),
    "other-rules": lambda path: match("generalist-v0", "heuristic-v0", OTHER, 6, adjust=True, journal=path),
}


def benchmark_report(journal=None):
    return benchmark(["greedy-v0", "heuristic-v0"], ["standard"], 4, journal=journal)


def reports():
    return {"benchmark": benchmark_report(), "exploit": exploit("greedy-v0", Rules.dice_only(target_coins=4))}


def mixed_batch(steps=20):
    batch = BatchEnv(7, MIXED, 5, history=8)
    out = batch.reset()
    for step in range(steps):
        out = batch.step(pick(out.action_mask, step))
    return batch


def self_play_env():
    opponents = ["greedy-v0", Mixture({"heuristic-v0": 1, "train-grudge-bot-v0": 2})]
    return SelfPlayEnv(9, MIXED[:3], 5, opponents=opponents, opponent_share=0.75, draw_rules=True, luck=True)


def play_self_play(env, decisions, steps=60):
    seen = []
    for step in range(steps):
        decisions, result = env.step(pick(decisions.action_mask, step))
        seen.append([decisions.observation, decisions.game, decisions.opponent, result.rewards])
    return seen


def play_jax():
    env, keys = bonny_jax.make(MIXED[0]), jax.random.split(jax.random.key(5), 4)
    states, step, seen = jax.vmap(env.init)(keys), jax.jit(jax.vmap(bonny_jax.auto_reset(env))), []
    for number in range(60):
        chance = jax.random.split(jax.random.key(number), 4)
        states = step(states, pick(np.asarray(states.legal_action_mask), number), chance)
        seen.append([states.current_player, states.legal_action_mask, states.rewards])
    return seen


#: The games that this release added.
GAMES = {
    "mixed-batch": lambda: play_batch(mixed_batch(0)),
    "mixed-vector": lambda: play_vector(vector(MIXED[:3], opponents="greedy-v0", rule_features=True)),
    "self-play": lambda: play_self_play(env := self_play_env(), env.reset()),
    "payoffs": lambda: payoffs(["greedy-v0", "heuristic-v0"], SHORT, 30).win_rates,
    "jax": play_jax,
}

#: The named policies that draw no random numbers, each with the rules that it is pinned under.
NAMED = {name: [Rules(3), Rules(5)] for name in STRANGERS}
_NETWORKS = ("champion-v0", "champion-v1", "generalist-v0", "adaptive-v0", "test-network-v0")
NAMED |= {name: [Rules(players) for players in (2, 3, 4, 5)] for name in _NETWORKS}
NAMED["adaptive-v0"] = NAMED["adaptive-v0"][1:]
NAMED["generalist-v0"] = [*NAMED["generalist-v0"], OTHER]
NAMED |= {"greedy-v0": [OTHER], "heuristic-v0": [OTHER], "optimal-v0": [Rules.dice_only(target_coins=8)]}


def moves_of(name):
    """For each of its rules, all the moves of a game in which it plays every seat."""
    games = []
    for rules in NAMED[name]:
        game, follower, moves = Game(rules, 5, record=True), Follower(load(name, rules), rules), []
        while not game.is_over:
            moves.append(int(follower.choose(game, np.random.default_rng(0))))
            game.step(moves[-1])
        games.append(moves)
    return games
