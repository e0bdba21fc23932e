"""The Python-facing loops against their peers, and the arena against the bare batch.

python benchmarks/interfaces.py
"""

import random
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
from throughput import bonny
from timing import Side, compare, machine, rates

from bonny_agents.arena import deals
from bonny_agents.policies.bots import HeuristicBot, RandomBot
from bonny_env import Game, Rules, bonny_v0
from bonny_env.actions import NUM_ACTIONS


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


def bonny_game() -> Side:
    rng, rules = random.Random(0), Rules()

    def play() -> int:
        game, steps = Game(rules, rng.getrandbits(32)), 0
        while (seat := game.to_act) is not None:
            legal = game.legal_actions()
            game.observe(seat)
            game.step(legal[int(rng.random() * len(legal))])
            steps += 1
        return steps

    return play


def leduc() -> Side:
    """Its chance nodes are played and not counted, as Bonny's are not."""
    rng, leduc_poker = random.Random(0), pyspiel.load_game("leduc_poker")

    def play() -> int:
        state, steps = leduc_poker.new_initial_state(), 0
        while (player := state.current_player()) != -4:  # the end
            legal = state.legal_actions()  # Leduc's chance outcomes are equally likely
            if player >= 0:
                state.observation_tensor(player)
                steps += 1
            state.apply_action(legal[int(rng.random() * len(legal))])
        return steps

    return play


def vector(mode: str, games: int = 1024) -> Side:
    env, bot, rng = gymnasium.make_vec("Bonny-v0", games, mode), RandomBot(), np.random.default_rng(0)
    last = list(env.reset(seed=0))

    def step() -> int:
        seen, *_, info = env.step(bot.act(last[0], last[1]["action_mask"], rng))
        last[:] = seen, info
        return games

    return step


def match() -> Side:
    """The games of `match("heuristic", "heuristic")`, one full block at a time, with their steps counted."""
    rules = Rules()
    block, bots = deals.Block(rules, 0, 0, deals.BLOCK, np.array([[0, 1]])), [HeuristicBot(rules), HeuristicBot(rules)]
    return lambda: int(deals.play(block, bots).counts[:, :NUM_ACTIONS].sum())


def main() -> None:
    print(machine())
    batches = rates({size: bonny(size) for size in (4096, 16_384, 65_536)}, seconds=0.1)
    pairs = {
        ("AEC loop", "PettingZoo tictactoe_v3"): (
            aec(bonny_v0.env()),
            aec(pettingzoo.make("aec", "classic/tictactoe-v3")),
        ),
        ("Game loop", "OpenSpiel leduc_poker"): (bonny_game(), leduc()),
        ("native vector env", "SyncVectorEnv"): (vector("vector_entry_point"), vector("sync")),
        ("heuristic against itself", "BatchEnv, random play"): (match(), bonny(max(batches, key=batches.__getitem__))),
    }
    for (ours, peer), sides in pairs.items():
        measured = rates(dict(enumerate(sides)))
        compare(ours, measured[0], peer, measured[1])


if __name__ == "__main__":
    main()
