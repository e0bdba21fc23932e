import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformObservation
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecMonitor, VecNormalize

from bonny_agents import match
from bonny_env import Rules, bonny_v0, observation
from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy

SHORT = Rules(target_coins=6)


def single(**options):
    return gymnasium.make("bonny_env:Bonny-v0", rules=SHORT, **options)


@pytest.mark.parametrize("players", [2, 5])
def test_sb3s_own_check(players):
    check_env(gymnasium.make("bonny_env:Bonny-v0", num_players=players, illegal_action="default").unwrapped)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [lambda: BonnyVecEnv(2, SHORT, seed=0), lambda: SubprocVecEnv([single] * 2, "fork")],
    ids=["native", "subprocess"],
)
def test_masks_reach_training_and_evaluation(make):
    """An illegal action would raise."""
    env, judge = VecMonitor(make()), VecMonitor(make())
    callback = MaskableEvalCallback(judge, eval_freq=64, n_eval_episodes=4, verbose=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(256, callback)
    assert {episode["r"] for episode in model.ep_info_buffer} <= {-1, 1} and len(model.ep_info_buffer) > 5
    assert -1 <= callback.last_mean_reward <= 1
    env.close()
    judge.close()


def test_a_finished_game_restarts_at_once_and_reports_its_ending():
    env, endings = BonnyVecEnv(32, Rules(target_coins=10, max_turns=12), seed=0), set()
    env.reset()
    for _ in range(40):
        seen, rewards, dones, infos = env.step(np.stack(env.env_method("action_masks")).argmax(axis=1))
        assert not observation.fields(seen)["phase"][:, 6].any()
        for row in np.flatnonzero(dones):
            assert observation.fields(infos[row]["terminal_observation"])["phase"][6] == 1
            endings.add((rewards[row], infos[row]["TimeLimit.truncated"], infos[row]["is_success"]))
    assert endings == {(1, False, True), (-1, False, False), (0, True, False)}


@pytest.mark.parametrize(
    ("kind", "settings"), [(MaskablePPO, {}), (A2C, {}), (DQN, {"buffer_size": 10}), (QRDQN, {"buffer_size": 10})]
)
@pytest.mark.parametrize("deterministic", [True, False])
def test_any_model_plays_legally_as_a_policy(kind, settings, deterministic):
    result = match(SB3Policy(kind("MlpPolicy", single(), seed=0, **settings), deterministic), "random", SHORT, 40)
    assert (result.standings[0].name, result.games) == (kind.__name__, 40)


def stacked(env):
    return VecFrameStack(env, 3)


@pytest.mark.parametrize(
    ("kind", "network", "wrap", "options"),
    [
        (A2C, "MlpPolicy", VecNormalize, {}),
        (A2C, "MlpPolicy", lambda env: VecNormalize(stacked(env)), {}),
        (A2C, "MlpPolicy", lambda env: stacked(VecNormalize(env)), {}),
        (
            A2C,
            "MlpPolicy",
            lambda _: DummyVecEnv([lambda: FrameStackObservation(single(illegal_action="default"), 3)]),
            {},
        ),
        (A2C, "MlpPolicy", VecMonitor, {"observation": "compact"}),
        (A2C, "MultiInputPolicy", VecMonitor, {"history": 6}),
        (RecurrentPPO, "MlpLstmPolicy", VecMonitor, {}),
        (ARS, "MlpPolicy", VecMonitor, {}),
    ],
)
@pytest.mark.slow
def test_a_model_plays_as_it_does_in_sb3(kind, network, wrap, options):
    """Its policy stands in for the learner, and must make the best legal move by what SB3 itself feeds the model."""
    env = wrap(BonnyVecEnv(1, SHORT, seed=0, illegal_action="default", **options))
    model = kind(network, env, seed=0, **{"zero_policy": False} if kind is ARS else {})
    if kind is A2C:
        model.learn(60)
    if model.get_vec_normalize_env():
        model.get_vec_normalize_env().training = False
    model.policy.set_training_mode(True)
    policy, inner = SB3Policy(model), env.unwrapped
    table = (inner if isinstance(inner, BonnyVecEnv) else inner.envs[0].unwrapped)._batch
    choose, rng = table.chooser_for(policy), np.random.default_rng(0)
    seen, state, starts, choices = env.reset(), None, np.ones(1, bool), 0
    scores = []
    head = model.policy.action_net
    head.register_forward_hook(lambda _, __, output: scores.append(output.detach().numpy().copy()))
    for _ in range(40):
        _, state = model.predict(seen, state, starts, deterministic=True)
        chosen = choose(rng)
        if len(scores) == 2:
            np.testing.assert_allclose(scores[1], scores[0], atol=1e-5)
            assert chosen == np.where(table.masks(), scores[0], -np.inf).argmax()
            choices += 1
        scores.clear()
        seen, _, starts, _ = env.step(chosen)
    assert choices > 30
    model.policy.set_training_mode(True)
    assert match(policy, "random", SHORT, 4).games == 4 and model.policy.training


def test_a_loaded_model_without_its_statistics_is_refused(tmp_path):
    env = VecNormalize(BonnyVecEnv(2, SHORT, seed=0, illegal_action="default"))
    A2C("MlpPolicy", env, seed=0).learn(20).save(tmp_path / "model")
    model = A2C.load(tmp_path / "model")
    with pytest.raises(ValueError, match="no statistics"):
        SB3Policy(model, env=VecNormalize(env.venv))
    assert match(SB3Policy(model, env=env), "random", SHORT, 4).games == 4


def easy():
    return BonnyVecEnv(2, seed=0, illegal_action="default")


def agrees_with_predict(policy, model, seen, masks):
    wanted = model.predict(seen, deterministic=True)[0]
    return np.array_equal(policy.act(seen["observation"] if isinstance(seen, dict) else seen, masks, None), wanted)


@pytest.mark.parametrize("kind", [A2C, PPO, DQN])
def test_a_model_without_an_env_is_refused_until_it_is_given_one(kind, tmp_path):
    settings = {A2C: {}, PPO: {"n_steps": 32}, DQN: {"buffer_size": 100, "learning_starts": 8}}[kind]
    kind("MlpPolicy", easy(), seed=0, **settings).learn(60).save(tmp_path / "model")
    loaded, with_env = kind.load(tmp_path / "model"), kind.load(tmp_path / "model", easy())
    for model in (loaded, with_env.policy):
        with pytest.raises(ValueError, match=r"no open env .*pass env="):
            SB3Policy(model, rules=SHORT)
    for policy in (SB3Policy(loaded, env=easy()), SB3Policy(loaded.policy, env=easy()), SB3Policy(with_env)):
        assert agrees_with_predict(policy, loaded, easy().reset(), np.ones((2, 70), bool))
        assert policy.info.digest is None and policy.info.rules == Rules()


def test_a_frozen_model_keeps_its_statistics_and_one_in_training_follows_them(tmp_path):
    env = VecNormalize(easy())
    model = A2C("MlpPolicy", env, seed=0).learn(20)
    model.save(tmp_path / "model")
    seen, masks = easy().reset(), np.ones((2, 70), bool)
    live = SB3Policy(model, False)
    frozen = [
        SB3Policy(A2C.load(tmp_path / "model"), False, env=env),
        SB3Policy(A2C.load(tmp_path / "model", env), False),
    ]
    before = live.probabilities(seen, masks)
    model.learn(200, reset_num_timesteps=False)
    assert all(np.array_equal(each.probabilities(seen, masks), before) for each in frozen)
    assert np.array_equal(live.probabilities(seen, masks), SB3Policy(model, False).probabilities(seen, masks))
    assert not np.array_equal(live.probabilities(seen, masks), before)


def halved():
    env = single(illegal_action="default")
    return TransformObservation(env, lambda seen: seen / 2, env.observation_space)


def flat_stack(padding):
    return lambda: FlattenObservation(FrameStackObservation(single(illegal_action="default"), 3, padding_type=padding))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "vectorise", [DummyVecEnv, lambda makers: SubprocVecEnv(makers, "fork")], ids=["dummy", "fork"]
)
@pytest.mark.slow
def test_wrappers_are_seen_in_any_process_and_asked_for_after_loading(vectorise, tmp_path):
    for make, padding in ((halved, None), (flat_stack("zero"), "zero"), (flat_stack("reset"), "reset")):
        env = vectorise([make])
        model = A2C("MlpPolicy", env, seed=0).learn(10)
        model.save(tmp_path / "model")
        with pytest.raises(ValueError, match="pass env="):
            SB3Policy(A2C.load(tmp_path / "model"))
        if padding is None:
            with pytest.raises(ValueError, match="TransformObservation"):
                SB3Policy(model)
        else:
            policy, first = SB3Policy(A2C.load(tmp_path / "model"), env=env), env.reset()
            _, state = policy.act_from(policy.initial_state(1), first[:, -160:], np.ones((1, 70), bool), None, None)
            assert np.array_equal(state["frames"].reshape(1, -1), first)
        env.close()


def test_a_normalising_policy_can_be_pickled():
    policy = SB3Policy(A2C("MlpPolicy", VecNormalize(easy()), seed=0).learn(20))
    assert match(pickle.loads(pickle.dumps(policy)), "greedy", SHORT, 20) == match(policy, "greedy", SHORT, 20)


def test_a_model_from_supersuit_on_the_parallel_env_plays_as_it_predicts():
    supersuit = pytest.importorskip("supersuit")
    env = supersuit.pettingzoo_env_to_vec_env_v1(bonny_v0.parallel_env(SHORT, illegal_action="default"))
    env = supersuit.concat_vec_envs_v1(env, 2, base_class="stable_baselines3")
    model = A2C("MultiInputPolicy", env).learn(20)
    seen = env.reset() | {"action_mask": np.ones((4, 70), np.int8)}
    assert agrees_with_predict(SB3Policy(model), model, seen, seen["action_mask"] > 0)
    assert match(SB3Policy(model), "random", SHORT, 4).games == 4


class Blind(VecMonitor):
    def reset(self):
        return super().reset() * (np.arange(160) != 83)


class Forgetful(gymnasium.Wrapper):
    def reset(self, **options):
        seen, info = super().reset(**options)
        return seen * (np.arange(160) != 83), info


def test_a_wrapper_of_the_users_own_is_refused_until_the_user_vouches_for_it():
    for env, name in (
        (Blind(easy()), "Blind"),
        (Forgetful(single()), "Forgetful"),
        (gymnasium.ActionWrapper(single()), "ActionWrapper"),
    ):
        model = A2C("MlpPolicy", env)
        with pytest.raises(ValueError, match=name):
            SB3Policy(model)
        assert SB3Policy(model, env=easy()).name == "A2C"
    assert SB3Policy(A2C("MlpPolicy", gymnasium.wrappers.ClipReward(single(), -1, 1))).name == "A2C"
