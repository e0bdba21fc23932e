"""Whatever a user sets on an env is obeyed, or refused by name."""

import inspect

import gymnasium
import numpy as np
import pytest

from bonny_env import BatchEnv, Rules, SelfPlayEnv, TransitionEnv
from bonny_env.adapters import jax as bonny_jax
from bonny_env.adapters.aec import BonnyAECEnv
from bonny_env.adapters.gymnasium import BonnyEnv, BonnyVectorEnv
from bonny_env.adapters.parallel import BonnyParallelEnv
from bonny_env.adapters.sb3 import BonnyVecEnv
from bonny_env.env_settings import SETTINGS
from bonny_env.seating.single_seat import SingleSeatBatch
from tests.release.games import digest

GAMES, SHORT = 8, Rules(3, target_coins=4)


def some_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def step_batch(env, rng, now):
    after = env.step(some_legal(now.action_mask, rng))
    return after, (after, env.history() if env._batch.log.size else None)


def step_seated(env, rng, now):
    state = [] if getattr(now, "state", None) is None else [now.state]
    after = env.step(some_legal(now.action_mask, rng), *state)
    return after[0], after


def step_single(env, rng, _):
    *shown, _ = env.step(int(some_legal(env.action_masks(), rng)))
    return None, (shown, env.reset()[0] if any(shown[2:]) else None)


def step_vector(env, rng, _):
    return None, env.step(some_legal(env.action_masks(), rng))[:3]


def step_aec(env, rng, _):
    seen, *shown, _ = env.last()
    env.reset() if any(shown[1:]) else env.step(int(some_legal(seen["action_mask"], rng)))
    return None, (seen, shown)


def step_parallel(env, rng, now):
    after = env.step({agent: int(some_legal(seen["action_mask"], rng)) for agent, seen in now[0].items()})
    return after if env.agents else env.reset(), after


#: Each env's class, its first arguments, how it is stepped, and what takes its further keywords.
ENVS = {
    "batch": (BatchEnv, (GAMES,), step_batch, BatchEnv),
    "transitions": (TransitionEnv, (GAMES,), step_seated, TransitionEnv),
    "self-play": (SelfPlayEnv, (GAMES,), step_seated, SelfPlayEnv),
    "gymnasium": (BonnyEnv, (), step_single, SingleSeatBatch),
    "vector": (BonnyVectorEnv, (GAMES,), step_vector, SingleSeatBatch),
    "sb3": (BonnyVecEnv, (GAMES,), step_vector, SingleSeatBatch),
    "aec": (BonnyAECEnv, (), step_aec, BonnyAECEnv),
    "parallel": (BonnyParallelEnv, (), step_parallel, BonnyAECEnv),
}
WITH_OPPONENTS = ["transitions", "self-play", "gymnasium", "vector", "sb3"]
OTHER_VALUES = {
    **{"rules": Rules(4, target_coins=5), "seed": 1, "observation": "compact", "history": 3, "rule_features": True},
    **{"opponents": ["greedy"], "opponent_weights": [1, 0], "opponent_share": 0.5, "seat": 1, "coalition": 2},
    **{"shaping": 0.5, "gamma": 0.5, "autoreset": False, "autoreset_mode": "same_step", "max_episode_steps": 2},
    **{"max_cycles": 2, "luck": True, "initial_state": np.zeros, "draw_rules": True, "render_mode": "ansi"},
    **{"illegal_action": "forfeit", "record": True, "threads": 1, "copy": False, "num_games": 3, "num_envs": 3},
    **{"target_coins": 9, "skip_forced": True, "series": 2},
}
#: They change nothing in a game of legal moves, and have tests of their own.
UNSEEN = {"render_mode", "illegal_action", "record", "threads", "copy", "num_games", "num_envs"}


def keywords_of(kind):
    signatures = [inspect.signature(each).parameters.values() for each in (ENVS[kind][0], ENVS[kind][3])]
    return {each.name: each.default for own in signatures for each in own if each.kind != each.VAR_KEYWORD}


def make(kind, **keywords):
    usual = {"rules": SHORT, "seed": 0, "opponents": ["random", "heuristic"]}
    maker, first, *_ = ENVS[kind]
    return maker(*first, **{name: usual[name] for name in usual if name in keywords_of(kind)} | keywords)


def begin(kind, env, **options):
    if kind == "sb3":
        env.set_options(options.get("options"))
    return env.reset() if "seed" in keywords_of(kind) else env.reset(seed=0, **options)


def played(kind, env, steps=150, now=None):
    rng, shown = np.random.default_rng(0), []
    now = begin(kind, env) if now is None else now
    for _ in range(steps):
        now, seen = ENVS[kind][2](env, rng, now)
        shown.append(digest(seen))
    return shown


@pytest.mark.parametrize("kind", ENVS)
def test_every_keyword_changes_the_games_or_is_refused_by_name(kind):
    assert set(keywords_of(kind)) <= SETTINGS & set(OTHER_VALUES)
    needed = {"gamma": {"shaping": 0.5}, "draw_rules": {"rules": [SHORT, Rules()]}}
    for name, default in keywords_of(kind).items():
        value, others = not default if isinstance(default, bool) else OTHER_VALUES[name], needed.get(name, {})
        if name not in UNSEEN:
            assert played(kind, make(kind, **others, **{name: value})) != played(kind, make(kind, **others)), name
    for name in {*OTHER_VALUES, "nonsense"} - {*keywords_of(kind), "target_coins"}:
        with pytest.raises((TypeError, ValueError), match=name):
            make(kind, **{name: OTHER_VALUES.get(name)})


@pytest.mark.parametrize("kind", ENVS)
def test_every_assignment_does_what_the_keyword_does_or_is_refused_by_name(kind):
    env = make(kind)
    public = [name for name in dir(env) if name in SETTINGS or name.endswith(("_space", "_spaces", "_mode"))]
    for name in {*OTHER_VALUES, *public}:
        assigned = make(kind)
        try:
            setattr(assigned, name, OTHER_VALUES.get(name))
        except AttributeError as error:
            assert name in str(error)
        else:
            made = make(kind, **{name: OTHER_VALUES[name]})
            assert played(kind, assigned) == played(kind, made) and assigned.rules == made.rules, name
            assert name != "render_mode" or digest(assigned.render()) == digest(made.render())
    env.my_own_note = 1


def test_a_subclass_has_its_own_use_of_a_settings_name_but_cannot_misreport_the_rules():
    env = type("Mine", (BonnyEnv,), {})()
    env.history = ["mine"]
    with pytest.raises(AttributeError, match="rules"):
        env.rules = SHORT


def test_no_setting_can_be_assigned_to_the_jax_env():
    for name, value in OTHER_VALUES.items():
        with pytest.raises(AttributeError, match=name):
            setattr(bonny_jax.make(), name, value)


@pytest.mark.parametrize("name", ["shaping", "rules", "opponents", "target_coins"])
def test_a_setting_is_refused_on_its_way_through_a_framework(name):
    for assign in (
        gymnasium.make("Bonny-v0").set_wrapper_attr,
        gymnasium.make_vec("Bonny-v0", 2).set_attr,
        BonnyVecEnv(2).set_attr,
    ):
        with pytest.raises(AttributeError, match=name):
            assign(name, 0.0)


@pytest.mark.parametrize("kind", ["gymnasium", "vector", "sb3", "aec", "parallel"])
def test_an_option_of_reset_that_names_a_setting_is_refused_and_others_pass(kind):
    env = make(kind)
    for name in (*SETTINGS, "Target_Coins"):
        with pytest.raises(ValueError, match=name):
            begin(kind, env, options={name: 1})
    begin(kind, env, options={"options": 1})


class Counting:
    def __init__(self):
        self.choices = 0

    def act(self, observation, action_mask, rng):
        self.choices += len(observation)
        return some_legal(action_mask, rng)


@pytest.mark.parametrize("kind", WITH_OPPONENTS)
def test_set_opponents_seats_them_at_once_and_by_their_weights(kind):
    old, often, seldom, never = (Counting() for _ in range(4))
    env = make(kind, opponents=old)
    now = begin(kind, env)
    env.set_opponents([often, seldom, never], weights=[4, 1, 0])
    old.choices = 0
    played(kind, env, 3000 if kind == "gymnasium" else 1000, now)
    assert old.choices == never.choices == 0
    assert often.choices / (often.choices + seldom.choices) == pytest.approx(0.8, abs=0.08)
    with pytest.raises(ValueError, match="weights"):
        env.set_opponents([old], weights=[1, 2])
    played(kind, env, 10)
    assert old.choices == 0


@pytest.mark.parametrize("kind", ["transitions", "self-play"])
def test_a_curriculum_can_begin_and_end_in_self_play(kind):
    env, rival = make(kind, opponents=[], opponent_share=0.5), Counting()
    played(kind, env, 5)
    env.set_opponents(rival)
    played(kind, env, 50)
    env.set_opponents([])
    met, rival.choices = rival.choices, 0
    played(kind, env, 50)
    assert met > 0 == rival.choices
    with pytest.raises(ValueError, match="opponent_share needs opponents"):
        make(kind, opponents=None, opponent_share=0.5)
