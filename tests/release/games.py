"""The games that a seed gives through each interface, as digests."""

import hashlib
import json
import random

import gymnasium
import numpy as np
import pyspiel

from bonny_agents import load, match, tournament
from bonny_env import BatchEnv, Game, Rules, TransitionEnv, bonny_v0
from bonny_env.adapters import openspiel  # noqa: F401 (it registers the game)
from bonny_env.adapters.sb3 import BonnyVecEnv

ID = "bonny_env:Bonny-v0"
SHORT = Rules(3, target_coins=7, max_turns=14)
MIXED = ["random-v0", "heuristic-v0", "greedy-v0"]


def digest(values):
    text = json.dumps(values, default=lambda array: array.tolist()).replace("-0.0,", "0.0,").replace("-0.0]", "0.0]")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def pick(masks, step):
    """A legal action for each mask, by a rule that needs no generator."""
    place = step * 7 % np.maximum(masks.sum(axis=-1, keepdims=True), 1)
    return (masks.cumsum(axis=-1) > place).argmax(axis=-1)


def play_game(game):
    seen = []
    while not game.is_over:
        game.step(pick(game.action_mask(), len(seen)))
        seen.append([game.state(), game.rewards])
    return [seen, game.events(), game.history(1), game.to_dict() | {"rules": game.rules.to_stored()}]


def play_batch(batch):
    out = batch.step(np.zeros(len(batch), int), where=np.zeros(len(batch), bool))
    return [(out := batch.step(pick(out.action_mask, step)), batch.state(final=True)) for step in range(100)]


def play_aec(env):
    seen = []
    for step in range(200):
        if not env.agents:
            env.reset()
        observation, reward, terminated, truncated, _ = env.last()
        seen.append([env.agent_selection, observation, reward, terminated, truncated])
        env.step(None if terminated or truncated else pick(observation["action_mask"], step))
    return seen


def play_parallel(env):
    seen, masks = [], dict.fromkeys(env.possible_agents, env.game.action_mask())
    for step in range(200):
        seen.append(env.step({agent: pick(mask, step) for agent, mask in masks.items()})[:4])
        observations = seen[-1][0] if env.agents else env.reset()[0]
        masks = {agent: each["action_mask"] for agent, each in observations.items()}
    return seen


def play_single(env):
    seen = []
    for step in range(150):
        *result, info = env.step(pick(env.unwrapped.action_masks(), step))
        seen.append([result, info["action_mask"], info["seat"]])
        if result[2] or result[3]:
            seen.append(env.reset()[0])
    return seen


def play_vector(envs):
    seen = []
    for step in range(80):
        *result, info = envs.step(pick(envs.action_masks(), step))
        seen.append([result, info["action_mask"], info["seat"], info.get("final_obs")])
        if envs.metadata["autoreset_mode"].name == "DISABLED" and (ended := result[2] | result[3]).any():
            seen.append(envs.reset(options={"reset_mask": ended})[0])
    return seen


def play_sb3(envs):
    seen = []
    for step in range(80):
        *result, infos = envs.step(pick(envs.action_masks(), step))
        keys = ("TimeLimit.truncated", "terminal_observation", "is_success")
        seen.append([result, envs.action_masks(), [[info.get(key) for key in keys] for info in infos]])
    return seen


def play_openspiel(state, moves=1000):
    seen = []
    while not state.is_terminal() and len(seen) < moves:
        legal = state.legal_actions()
        state.apply_action(legal[len(seen) * 7 % len(legal)])
        seen.append([state.information_state_string(1), state.observation_tensor(1), state.returns(), str(state)])
    return seen


def begun(env, **seed):
    env.reset(**seed)
    return env


def single(**options):
    return begun(gymnasium.make(ID, rules=SHORT, **options), seed=5)


def vector(rules=SHORT, **options):
    return begun(gymnasium.make_vec(ID, 9, rules=rules, **options), seed=5)


#: For each interface: what makes it from a seed, and what plays on in it.
INTERFACES = {
    "game": (lambda: Game(Rules(4, target_coins=9), 5, record=True), play_game),
    "batch": (lambda: begun(BatchEnv(7, SHORT, 5)), play_batch),
    "batch-skipping": (lambda: begun(BatchEnv(7, SHORT, 5, skip_forced=True, autoreset=False)), play_batch),
    "aec": (lambda: begun(bonny_v0.env(SHORT, record=True), seed=5), play_aec),
    "parallel": (lambda: begun(bonny_v0.parallel_env(SHORT, skip_forced=True), seed=5), play_parallel),
    "single": (single, play_single),
    "single-mixed": (lambda: single(opponents=MIXED, shaping=0.5, gamma=0.9), play_single),
    "single-search": (lambda: single(opponents=load("search-v0", SHORT, simulations=8), seat=2), play_single),
    "vector": (vector, play_vector),
    "vector-mixed": (lambda: vector(opponents=MIXED, autoreset_mode="same_step", shaping=0.5), play_vector),
    "vector-disabled": (lambda: vector(opponents="random-v0", autoreset_mode="disabled", seat=1), play_vector),
    "vector-champion": (lambda: vector(Rules(), opponents="champion-v0"), play_vector),
    "sb3": (lambda: begun(BonnyVecEnv(9, SHORT, seed=5)), play_sb3),
    "sb3-mixed": (lambda: begun(BonnyVecEnv(9, Rules(4, target_coins=4), MIXED, seed=5)), play_sb3),
    "openspiel": (lambda: pyspiel.load_game("bonny(players=3,target_coins=6)").new_initial_state(), play_openspiel),
}

#: 20,000 deals are more than the arena has rows, and 70,000 more than one block.
CONTESTS = {
    "bots": lambda: match("heuristic-v0", "greedy-v0", SHORT, 60_000, 5),
    "random": lambda: match("random-v0", "heuristic-v0", Rules(target_coins=4), 140_000, 5),
    "champion": lambda: match("champion-v0", "random-v0", Rules(3), 150, 5),
    "search": lambda: match(load("search-v0", SHORT, simulations=8), "random-v0", SHORT, 30, 5),
    "tournament": lambda: tournament(MIXED, Rules(4, target_coins=8), 2000, 5),
}


def play_history(batch):
    out = batch.reset()
    return [(out := batch.step(pick(out.action_mask, step)), batch.history(out.to_act)) for step in range(60)]


def play_transitions(env):
    choices, seen = env.reset(), []
    for step in range(60):
        choices, done = env.step(pick(choices.action_mask, step))
        seen.append([choices, done])
    return seen


def play_openspiel_to_its_end():
    state, rng = pyspiel.load_game("bonny(players=3,target_coins=6)").new_initial_state(), random.Random(5)
    seen = []
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
        seen.append([state.information_state_tensor(1), state.chance_outcomes(), state.returns()])
    return seen


def outcomes(*policies, rules):
    return match(*policies, rules, 20 * rules.num_players, 5, keep_outcomes=True).outcomes


#: The games that release 215ee94 added. No policy in them draws random numbers, which may change between releases.
BOTS = ["heuristic-v0", "greedy-v0"]
SINCE_215EE94 = {
    "compact": lambda: play_history(BatchEnv(7, SHORT, 5, observation="compact", history=8)),
    "transitions": lambda: play_transitions(TransitionEnv(7, SHORT, 5)),
    "transitions-mixed": lambda: play_transitions(TransitionEnv(7, SHORT, 5, opponents=BOTS, opponent_share=0.5)),
    "single-limited": lambda: play_single(single(opponents=BOTS, history=4, max_episode_steps=6)),
    "vector-compact": lambda: play_vector(vector(opponents=BOTS, observation="compact", history=4)),
    "aec-history": lambda: play_aec(begun(bonny_v0.env(SHORT, history=4, max_cycles=9), seed=5)),
    "openspiel": play_openspiel_to_its_end,
    "chairs": lambda: outcomes("greedy-v0", BOTS, rules=SHORT),
    **{f"champion-{n}p": lambda n=n: outcomes("champion-v1", "heuristic-v0", rules=Rules(n)) for n in (2, 3, 4, 5)},
}


def figures(result):
    """All but the clock and the versions. Intervals and ratings pass through libraries, so they are rounded."""
    report = result.to_dict() | {"versions": None}
    for standing in report["standings"]:
        del standing["seconds_per_move"]
    return json.loads(json.dumps(report), parse_float=lambda number: round(float(number), 5))
