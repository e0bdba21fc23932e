import pickle

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from bonny_agents import RulesMismatchWarning, load
from bonny_env import BatchEnv, Game, Rules, SelfPlayEnv, TransitionEnv, batch_rules, history, observation
from bonny_env.adapters.gymnasium import BonnyEnv, BonnyVectorEnv
from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy
from tests.table import MIXED, random_actions

ROWS = 2 * len(MIXED) + 1


def rules_of(row):
    return MIXED[row % len(MIXED)]


def test_each_row_plays_the_game_of_its_rules_and_seed():
    batch, rng = BatchEnv(ROWS, MIXED, autoreset=False, history=8), np.random.default_rng(0)
    games, out = [Game(rules_of(row), row, record=True) for row in range(ROWS)], batch.reset(seeds=np.arange(ROWS))
    assert batch.rules == tuple(MIXED) and out.rewards.shape == (ROWS, 5)
    while (out.to_act >= 0).any():
        chosen, live = random_actions(out, rng), np.flatnonzero(out.to_act >= 0)
        out = batch.step(chosen)
        events, states = batch.history(1), batch.state(1)
        flags = history.encode(events, MIXED)
        for row in live:
            game, seats = games[row], rules_of(row).num_players
            game.step(chosen[row])
            assert batch.game(row).to_dict() == game.to_dict()
            assert out.rewards[row] == pytest.approx(game.rewards + [0] * (5 - seats))
            assert np.array_equal(out.action_mask[row], game.action_mask())
            assert np.array_equal(states[row], game.state(1))
            assert np.array_equal(events[row], history.as_numbers(game.history(1), 1, game.rules, 8))
            assert np.array_equal(flags[row], history.encode(events[row], game.rules))


@pytest.mark.slow
def test_a_row_restarts_as_it_would_in_a_uniform_batch():
    batches = [BatchEnv(ROWS, rules, seed=3) for rules in (MIXED, *MIXED)]
    outs, own = [batch.reset() for batch in batches], np.arange(ROWS) % len(MIXED)
    for _ in range(150):
        outs = [batch.step(out.action_mask.argmax(axis=1)) for batch, out in zip(batches, outs, strict=True)]
        assert all(np.array_equal(outs[0].observation[row], outs[1 + own[row]].observation[row]) for row in range(ROWS))
    assert batches[0].snapshot()["episodes"].min() > 1


def test_a_snapshot_and_a_pickle_go_on_alike():
    batch, rng = BatchEnv(ROWS, MIXED, seed=0, history=4), np.random.default_rng(0)
    out = batch.reset()
    while not out.terminated.any():
        out = batch.step(random_actions(out, rng))
    restored = BatchEnv(ROWS, MIXED, history=4)
    restored.restore(batch.snapshot())
    twins = [restored, pickle.loads(pickle.dumps(batch))]
    assert all(np.array_equal(each.state(final=True), batch.state(final=True)) for each in twins)
    for _ in range(60):
        chosen = random_actions(out, rng)
        out = batch.step(chosen)
        assert all(np.array_equal(each.step(chosen).observation, out.observation) for each in twins)
    assert np.array_equal(restored.history(), batch.history())


@pytest.mark.slow
def test_what_does_not_fit_a_rows_rules_is_refused():
    batch = BatchEnv(ROWS, MIXED, seed=0)
    batch.reset()
    snapshot = batch.snapshot()
    with pytest.raises(ValueError, match="other rules at index 0"):
        BatchEnv(ROWS, MIXED[::-1]).restore(snapshot)
    with pytest.raises(ValueError, match="a list of 5, and not 1"):
        BatchEnv(ROWS, MIXED[0]).restore(snapshot)
    with pytest.raises(ValueError, match="rules_index"):
        batch.restore(snapshot | {"rules_index": snapshot["rules_index"] + 1})
    with pytest.raises(ValueError, match=r"active: no such seat \(game 0\)"):
        batch.restore(snapshot | {"active": np.full(ROWS, 2, np.uint8)})
    with pytest.raises(ValueError, match="a seat that every table has"):
        batch.observe(2)
    assert len(batch.observe(4, where=np.arange(ROWS) == 1)) == 1
    with pytest.raises(ValueError, match=r"games\[1\] has other rules"):
        batch.reset(games=[Game(MIXED[0])] * ROWS)
    batch.reset(games=[{"turn": 2}] * ROWS)
    assert [batch.game(row).rules for row in range(ROWS)] == list(map(rules_of, range(ROWS)))


@pytest.mark.parametrize(("rules", "error"), [([], ValueError), ([Rules(), None], ValueError), ([3], TypeError)])
def test_a_list_holds_rules(rules, error):
    with pytest.raises(error, match="rules"):
        BatchEnv(4, rules)


def test_the_limit_counts_different_rules(monkeypatch):
    monkeypatch.setattr(batch_rules, "MAX_RULES", 4)
    assert len(BatchEnv(4, MIXED[:4] * 9).rules) == 36
    with pytest.raises(ValueError, match="at most 4 different"):
        BatchEnv(4, MIXED)


def test_every_seat_of_every_table_gets_one_last_transition():
    env, rng, ends = TransitionEnv(ROWS, MIXED, seed=0), np.random.default_rng(0), np.zeros(len(MIXED))
    choices = env.reset()
    for _ in range(200):
        choices, done = env.step(random_actions(choices, rng))
        for row in np.unique(done.game[done.terminated | done.truncated]):
            assert sorted(done.seat[done.game == row]) == list(range(rules_of(row).num_players))
            assert done.reward[done.game == row].sum() == pytest.approx(0, abs=1e-6)
            ends[row % len(MIXED)] += 1
    assert ends.all()


@pytest.mark.parametrize("opponents", ["heuristic", "greedy", "generalist"])
def test_a_vector_env_is_its_single_envs_each_with_its_own_opponent(opponents):
    options = {"opponents": opponents, "rule_features": True, "history": 3, "shaping": 0.5}
    listed = [rules.replace(target_coins=rules.target_coins + 2) for rules in MIXED[:3] + MIXED[4:]]
    vector = gymnasium.make_vec("Bonny-v0", len(listed), rules=listed, autoreset_mode="SameStep", **options)
    singles = [BonnyEnv(rules, **options) for rules in listed]
    assert vector.unwrapped.get_attr("rules") == tuple(listed)
    seen, info = vector.reset(seed=list(range(len(listed))))
    alone = [env.reset(seed=row)[0] for row, env in enumerate(singles)]
    for _ in range(40):
        assert vector.observation_space.contains(seen)
        for row, own in enumerate(alone):
            assert all(np.array_equal(seen[key][row], own[key]) for key in seen)
            assert np.array_equal(own["observation"][observation.SIZE :], observation.rule_features(listed[row]))
        chosen = 69 - info["action_mask"][:, ::-1].argmax(axis=1)
        seen, rewards, *_, info = vector.step(chosen)
        for row, env in enumerate(singles):
            alone[row], reward, terminated, truncated, _ = env.step(chosen[row])
            assert reward == rewards[row]
            alone[row] = env.reset()[0] if terminated or truncated else alone[row]


def test_sb3s_last_observations_have_their_rules_too():
    env, last = BonnyVecEnv(ROWS, MIXED, "random", seed=0, rule_features=True), {}
    assert env.reset().shape == (ROWS, observation.SIZE + observation.RULES_SIZE)
    while len(last) < ROWS:
        infos = env.step(env.action_masks().argmax(axis=1))[3]
        last |= {row: each["terminal_observation"] for row, each in enumerate(infos) if "terminal_observation" in each}
    assert all(np.array_equal(last[row][observation.SIZE :], observation.rule_features(rules_of(row))) for row in last)


def test_options_that_cannot_hold_for_every_row_are_refused():
    with pytest.raises(ValueError, match="seat must be a whole number from 0 to 1"):
        BonnyVectorEnv(ROWS, MIXED, seat=2)
    with pytest.raises(ValueError, match="rule_features are floats"):
        BonnyVectorEnv(ROWS, MIXED, rule_features=True, observation="compact")
    with pytest.raises(TypeError, match="a list is for a vector env"):
        BonnyEnv(MIXED)


def test_a_network_is_loaded_once_for_each_size_and_warns_of_what_it_has_not_learned():
    listed = [Rules(), *(Rules(seats, target_coins=target) for seats in (2, 3) for target in range(5, 15))]
    with pytest.warns(RulesMismatchWarning) as caught:
        TransitionEnv(ROWS, listed, opponents="champion")
    assert len(caught) == 2


@pytest.mark.slow
def test_a_function_of_the_rules_is_called_for_each_and_meets_only_its_own_games():
    met = set()

    def opponent_for(rules):
        def move(seen, mask):
            met.add(rules)
            observation.decode(seen, rules)  # raises under other rules
            return mask.argmax()

        return move

    env = SelfPlayEnv(ROWS, MIXED, seed=0, opponents=opponent_for, draw_rules=True)
    decisions = env.reset()
    for _ in range(60):
        decisions, _ = env.step(decisions.action_mask.argmax(axis=1))
    assert met == set(MIXED)


def test_a_function_may_give_another_kind_of_policy_for_other_rules():
    asked = []
    listed = [Rules(target_coins=target) for target in (8, 20, 30)]
    TransitionEnv(3, listed, opponents=lambda rules: asked.append(rules) or load("random"))
    assert asked == listed


def test_a_single_env_appends_the_features_too():
    env = gymnasium.make("Bonny-v0", rules=MIXED[1], rule_features=True, illegal_action="default")
    for seen in (env.reset(seed=0)[0], env.step(0)[0]):
        assert np.array_equal(seen[observation.SIZE :], observation.rule_features(MIXED[1]))


@pytest.mark.slow
def test_an_sb3_model_that_read_the_features_plays_as_it_predicts():
    env = BonnyVecEnv(len(MIXED), MIXED, "random", seed=0, rule_features=True)
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=20, n_epochs=1, seed=0).learn(20)
    with pytest.raises(ValueError, match="pass rules="):
        SB3Policy(model)
    seen, masks = env.reset(), env.action_masks()
    expected = model.policy.get_distribution(torch.tensor(seen), masks).distribution.probs.detach().numpy()
    for row, rules in enumerate(MIXED):
        found = SB3Policy(model, False, rules=rules).probabilities(seen[[row], : observation.SIZE], masks[[row]])
        assert found[0] == pytest.approx(expected[row], abs=1e-6)


def test_drawn_rules_change_between_games_and_come_back_with_a_snapshot():
    env, twin = (
        SelfPlayEnv(4, MIXED, seed, opponents="greedy", opponent_share=0.5, draw_rules=True) for seed in (0, 1)
    )
    decisions, in_first_row = env.reset(), set()
    for _ in range(300):
        decisions, result = env.step(env.ask("heuristic", np.random.default_rng(0)))
        assert [env.game(row).rules for row in decisions.game] == [MIXED[index] for index in decisions.rules_index]
        assert result.final is None or (result.final.rules_index == 3).all()
        in_first_row.add(env.game(0).rules)
    assert len(in_first_row) > 3
    assert np.array_equal(twin.restore(env.snapshot()).rules_index, decisions.rules_index)
    for _ in range(60):
        ours, theirs = (each.step(decisions.action_mask.argmax(axis=1))[0] for each in (env, twin))
        assert np.array_equal(ours.observation, theirs.observation)
        decisions = ours


@pytest.mark.slow
@pytest.mark.parametrize("as_list", [False, True])
def test_luck_averages_zero_with_other_dice(as_list):
    rules = Rules(3, target_coins=5, sides={"black": (4, 0, 1, 1), "red": (0, 1, 0, 5)})
    env, bot = SelfPlayEnv(2048, [rules, MIXED[1]] if as_list else rules, seed=0, luck=True), load("random")
    decisions, rng, lucks = env.reset(), np.random.default_rng(0), []
    for _ in range(40):
        decisions, result = env.step(bot.act(decisions.observation, decisions.action_mask, rng))
        lucks.append(result.luck.sum(axis=1))
    luck = np.concatenate(lucks)
    assert (np.abs(luck.mean(axis=0)) < 4 * luck.std(axis=0) / len(luck) ** 0.5).all()
