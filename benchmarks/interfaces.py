"""Each way into the game against what its users are used to. Name words to run only the lines that have one.

python benchmarks/interfaces.py [WORD ...]

Our side pays for choosing a random legal action in every step. CartPole's actions are drawn beforehand.
"""

import itertools
import random
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Side, compare, machine, rates

from bonny_agents import load
from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, Game, Rules, SelfPlayEnv, TransitionEnv, bonny_v0
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters import openspiel  # noqa: F401 (it registers the game)
from bonny_env.adapters.sb3 import BonnyVecEnv

BATCH = 4096


def aec(env: Any) -> Side:
    rng = random.Random(0)
    env.reset(seed=0)

    def game() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = seen["action_mask"].nonzero()[0]
                env.step(legal[int(rng.random() * len(legal))])
                steps += 1
        return steps

    return game


def game(rules: Rules, record: bool = False) -> Side:
    rng = random.Random(0)

    def play() -> int:
        game, steps = Game(rules, rng.getrandbits(32), record=record), 0
        while (seat := game.to_act) is not None:
            legal = game.legal_actions()
            game.observe(seat)
            game.step(legal[int(rng.random() * len(legal))])
            steps += 1
        return steps

    return play


def spiel(name: str, tensor: str = "observation_tensor") -> Side:
    """Chance nodes are played and not counted. Any possible outcome will do, since only the time matters."""
    rng, loaded = random.Random(0), pyspiel.load_game(name)

    def play() -> int:
        state, steps = loaded.new_initial_state(), 0
        while (player := state.current_player()) != -4:  # the end
            legal = state.legal_actions()
            if player >= 0:
                getattr(state, tensor)(player)
                steps += 1
            state.apply_action(legal[int(rng.random() * len(legal))])
        return steps

    return play


def single(name: str, **options: Any) -> Side:
    env, rng = gymnasium.make(name, **options), random.Random(0)
    env.reset(seed=0)

    def episode() -> int:
        (_, info), steps, done = env.reset(), 0, False
        while not done:
            legal = info["action_mask"].nonzero()[0] if info else (0, 1)
            _, _, terminated, truncated, info = env.step(legal[int(rng.random() * len(legal))])
            steps, done = steps + 1, terminated or truncated
        return steps

    return episode


def warmed(step: Side) -> Side:
    """Until the games are at all stages, and some end in every step."""
    for _ in range(150):
        step()
    return step


def bonny(games: int, players: int = 2, threads: int | None = None, **options: Any) -> Side:
    batch, bot = BatchEnv(games, Rules(players), seed=0, threads=threads, **options), RandomBot(threads=threads)
    out, rng = batch.reset(), np.random.default_rng(0)

    def step() -> int:
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
        return games

    return warmed(step)


def vector(games: int, **options: Any) -> Side:
    env, bot, rng = gymnasium.make_vec("Bonny-v0", games, **options), RandomBot(), np.random.default_rng(0)
    seen, info = env.reset(seed=0)

    def step() -> int:
        nonlocal seen, info
        seen, _, _, _, info = env.step(bot.act(seen, info["action_mask"], rng))
        return games

    return warmed(step)


def sb3(games: int, rules: Rules) -> Side:
    env, bot, rng = BonnyVecEnv(games, rules, seed=0), RandomBot(), np.random.default_rng(0)
    seen = env.reset()
    return warmed(lambda: len(env.step(bot.act(seen, env.action_masks(), rng))[0]))


def cartpoles(env: Any) -> Side:
    actions = itertools.cycle(np.random.default_rng(0).integers(2, size=(256, env.num_envs)))
    env.reset()
    return lambda: len(env.step(next(actions))[0])


def native_cartpoles(games: int) -> Side:
    return warmed(cartpoles(gymnasium.make_vec("CartPole-v1", games, "vector_entry_point")))


def with_history(rules: Rules, games: int, events: int = 32) -> Side:
    batch, bot, rng = BatchEnv(games, rules, seed=0, history=events), RandomBot(), np.random.default_rng(0)
    out = batch.reset()
    return warmed(lambda: len(batch.history(batch.step(bot.act(*out[:2], rng), out=out).to_act)))


def transitions(rules: Rules, observation: str, games: int = BATCH) -> Side:
    """Counted in choices, and so its peer is a `BatchEnv` that skips forced moves. Both reuse their arrays."""
    env = TransitionEnv(games, rules, seed=0, observation=observation, copy=False)
    bot, rng = RandomBot(), np.random.default_rng(0)
    choices = env.reset()

    def step() -> int:
        nonlocal choices
        choices, _ = env.step(bot.act(*choices[:2], rng))
        return games

    return warmed(step)


def self_play(rules: Rules, games: int) -> Side:
    env, bot, rng = SelfPlayEnv(games, rules, seed=0), RandomBot(), np.random.default_rng(0)
    decisions = env.reset()

    def step() -> int:
        nonlocal decisions
        decisions, _ = env.step(bot.act(*decisions[:2], rng))
        return games

    return warmed(step)


def match(name: str, rules: Rules, count: int) -> Side:
    """The games of `match(name, name)`, with their steps counted."""
    from bonny_agents.arena.play import deals  # `against_release.py` imports this file in a release that lacks it

    lineups = np.array([[0] + [1] * (rules.num_players - 1)])
    block, policies = deals.Block(rules, 0, 0, count, lineups), [load(name, rules), load(name, rules)]
    return lambda: int(deals.play(block, policies).counts[:, :NUM_ACTIONS].sum())


#: By the names of an interface and its peer, what makes both.
Lines = dict[tuple[str, str], Callable[[], tuple[Side, Side]]]


def lines(rules: Rules) -> Lines:
    return single_lines(rules) | batch_lines(rules, 16, 16, 64) | batch_lines(rules, 1024, BATCH, 16_384)


def single_lines(rules: Rules) -> Lines:
    seats = rules.num_players
    return {
        ("gymnasium.make", "CartPole-v1"): lambda: (single("Bonny-v0", rules=rules), single("CartPole-v1")),
        ("AEC env", "PettingZoo tictactoe_v3"): lambda: (
            aec(bonny_v0.env(rules)),
            aec(pettingzoo.make("aec", "classic/tictactoe-v3")),
        ),
        ("Game", "OpenSpiel leduc_poker"): lambda: (game(rules), spiel("leduc_poker")),
        ("Game(record=True)", "Game"): lambda: (game(rules, record=True), game(rules)),
        ("OpenSpiel bonny", "OpenSpiel leduc_poker"): lambda: (spiel(f"bonny(players={seats})"), spiel("leduc_poker")),
        ("OpenSpiel bonny, information states", "OpenSpiel leduc_poker"): lambda: (
            spiel(f"bonny(players={seats})", "information_state_tensor"),
            spiel("leduc_poker", "information_state_tensor"),
        ),
    }


def batch_lines(rules: Rules, envs: int, games: int, deals: int) -> Lines:
    def batch(**options: Any) -> Side:
        return bonny(games, rules.num_players, **options)

    return {
        (f"make_vec, {envs:,}", "CartPole's own vector env"): lambda: (
            vector(envs, rules=rules),
            native_cartpoles(envs),
        ),
        (f"make_vec, {envs:,}, champion", "CartPole's own vector env"): lambda: (
            vector(envs, rules=rules, opponents="champion-v0"),
            native_cartpoles(envs),
        ),
        (f"BonnyVecEnv, {envs:,}", "DummyVecEnv of CartPole"): lambda: (
            sb3(envs, rules),
            cartpoles(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * envs)),
        ),
        (f"BatchEnv, {games:,}, history of 32", "BatchEnv"): lambda: (with_history(rules, games), batch()),
        (f"SelfPlayEnv, {games:,}", "BatchEnv, skip_forced"): lambda: (
            self_play(rules, games),
            batch(skip_forced=True),
        ),
        (f"TransitionEnv, {games:,}", "BatchEnv, skip_forced"): lambda: (
            transitions(rules, "float", games),
            batch(skip_forced=True),
        ),
        (f"TransitionEnv, {games:,}, compact", "the same, compact"): lambda: (
            transitions(rules, "compact", games),
            batch(skip_forced=True, observation="compact"),
        ),
        (f"a match of heuristics, {deals:,} deals", "BatchEnv"): lambda: (match("heuristic-v0", rules, deals), batch()),
        (f"a match of champions, {deals:,} deals", "BatchEnv"): lambda: (match("champion-v0", rules, deals), batch()),
    }


def main() -> None:
    print(machine())
    for seats in (2, 4):
        for (ours, peer), make in lines(Rules(seats)).items():
            label = f"{seats}p {ours}"
            if any(word in label for word in sys.argv[1:] or [""]):
                measured = rates(dict(enumerate(make())))
                compare(label, measured[0], peer, measured[1])


if __name__ == "__main__":
    main()
