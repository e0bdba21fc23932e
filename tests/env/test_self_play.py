"""`SelfPlayEnv`, against single games."""

import copy

import numpy as np
import pytest
import safetensors.numpy

from bonny_agents import load
from bonny_env import BatchEnv, Game, IllegalActionError, PolicyError, Rules, SelfPlayEnv, actions
from bonny_env.odds import rerolls
from bonny_env.odds.dice_values import turn_values
from tests.agents.test_memory import RULES, assert_told_its_own_past
from tests.release.games import digest, pick
from tests.table import Witness, position

SHORT = Rules(3, target_coins=6, max_turns=9)


def counters(count):
    return np.zeros(count, np.int64)


def play(env, decisions, steps):
    seen = []
    for step in range(steps):
        decisions, result = env.step(
            pick(decisions.action_mask, step), None if decisions.state is None else decisions.state + 1
        )
        seen.append([decisions, result])
    return seen


@pytest.mark.parametrize("skip_forced", [True, False])
@pytest.mark.parametrize("rules", [SHORT, Rules.dice_only(target_coins=4, max_turns=4)], ids=["cards", "dice"])
def test_each_row_plays_what_a_game_does(rules, skip_forced):
    env, greedy = (
        SelfPlayEnv(12, rules, 0, opponents="greedy", opponent_share=0.5, skip_forced=skip_forced),
        load("greedy", rules),
    )
    decisions, endings = env.reset(), set()
    for step in range(60):
        games, chosen = list(map(env.game, range(12))), pick(decisions.action_mask, step)
        own = dict(zip(decisions.game.tolist(), chosen.tolist(), strict=True))
        for index, row in enumerate(own):
            game = games[row]
            assert decisions.seat[index] == game.to_act and (len(game.legal_actions()) > 1 or not skip_forced)
            assert np.array_equal(decisions.observation[index], game.observe(game.to_act))
            assert np.array_equal(decisions.action_mask[index], game.action_mask())
            assert np.array_equal(env.state()[index], game.state())
            assert np.flatnonzero(env.winning_actions()[index]).tolist() == game.winning_actions()
        decisions, result = env.step(chosen)
        for row, game in enumerate(games):
            game.step(own.get(row, greedy.act(game.observe(game.to_act)[None], game.action_mask()[None], None)[0]))
            while skip_forced and len(game.legal_actions()) == 1:
                game.step(game.legal_actions()[0])
            ending = (game.winner is not None, game.is_over and game.winner is None)
            assert (result.terminated[row], result.truncated[row]) == ending and result.rewards[
                row
            ].tolist() == game.rewards
            assert game.is_over or env.game(row).to_dict() == game.to_dict()
            endings.add(ending)
        assert (result.final is None) == (not result.truncated.any())
        assert np.array_equal(result.is_yours.all(axis=1), result.opponent < 0)
        for seen, mask, row, seat in zip(*result.final[:4], strict=True) if result.final else ():
            last = games[row].to_dict()
            following = (last["active"] + 1) % rules.num_players
            going_on = Game.from_dict(
                last | {"phase": "before_roll", "turn": 0, "active": following, "to_act": following}
            )
            assert np.array_equal(seen, going_on.observe(seat)) and np.flatnonzero(mask).tolist() == [actions.PASS]
            assert result.is_yours[row, seat] and (seat == following or result.opponent[row] >= 0)
    assert len(endings) == 3


def test_opponents_are_drawn_by_their_share_and_their_weights_and_leave_one_seat():
    options = {"opponents": ["random", "greedy", "heuristic"], "opponent_weights": [3, 0, 1], "opponent_share": 0.8}
    env = SelfPlayEnv(8000, Rules(4), 0, **options)
    decisions = env.reset()
    drawn = env.snapshot()
    assert np.bincount(drawn["opponent"] + 1) / 8000 == pytest.approx([0.2, 0.6, 0, 0.2], abs=0.015)
    assert np.bincount(drawn["learner_seat"][drawn["opponent"] >= 0]) / 6400 == pytest.approx([0.25] * 4, abs=0.02)
    for now, _ in play(env, decisions, 10):
        assert np.array_equal(now.opponent, drawn["opponent"][now.game])
        assert ((now.seat == drawn["learner_seat"][now.game]) | (now.opponent < 0)).all()
    env.opponent_share = 0
    assert (env.reset().opponent == -1).all()


def test_the_env_keeps_the_callers_memory_as_it_keeps_a_policys():
    witness, rival, rng = Witness(), Witness(), np.random.default_rng(0)
    env = SelfPlayEnv(6, RULES, 0, opponents=rival, opponent_share=0.5, initial_state=witness.initial_state)
    now = env.reset()
    for _ in range(150):
        now, _ = env.step(*witness.act_from(now.state, now.observation, now.action_mask, now.events, rng))
    assert_told_its_own_past(witness)
    assert_told_its_own_past(rival)


@pytest.mark.parametrize("rules", [Rules(2, target_coins=5), Rules(4, target_coins=6, skulls_card_is_free=True)])
@pytest.mark.parametrize("bot", ["random", "heuristic"])
def test_luck_averages_nothing_whatever_the_policy(rules, bot):
    env, policy, own = SelfPlayEnv(4000, rules, 0, luck=True), load(bot, rules), []
    decisions, rng = env.reset(), np.random.default_rng(0)
    for _ in range(100):
        after, result = env.step(env.ask(policy, rng))
        own.append(result.luck[decisions.game, decisions.seat])  # the mover's, for by seat any bias would cancel
        decisions = after
    own = np.concatenate(own).astype(float)
    assert (own.std(axis=0) > 0.01).all()
    assert (abs(own.mean(axis=0)) < 3.5 * own.std(axis=0) / len(own) ** 0.5).all()


def test_a_throws_luck_is_what_its_dice_come_to_less_what_was_expected():
    rules = Rules.dice_only()
    env = SelfPlayEnv(2000, rules, 0, luck=True, skip_forced=False)
    before = env.reset()
    _, result = env.step(np.full(2000, actions.ROLL))
    luck, value = result.luck[before.game, before.seat, 0] * 18**0.5, env.expected_dice()[:, 0]
    assert np.ptp(value - luck) < 1e-4 < luck.std() and not result.luck[before.game, 1 - before.seat].any()
    assert value.min() == pytest.approx(turn_values(rules)[rerolls.IS_BUST, 0][0]) and value.max() > 4


def test_a_snapshot_a_copy_and_other_threads_play_the_same_games():
    def make(threads=1):
        options = {"opponents": ["random", "heuristic"], "opponent_share": 0.7, "luck": True, "threads": threads}
        return SelfPlayEnv(1100, SHORT, 3, observation="compact", initial_state=counters, **options)

    env, other, restored = make(), make(threads=2), make()
    decisions = play(env, env.reset(), 15)[-1][0]
    play(other, other.reset(), 15)
    env.opponent_share = other.opponent_share = 0.2
    other.ask("random", np.random.default_rng(0))
    restored.restore(safetensors.numpy.load(safetensors.numpy.save(env.snapshot())))
    first, *others = (play(each, decisions, 25) for each in (copy.deepcopy(env), env, other, restored))
    for steps in others:
        np.testing.assert_equal(steps, first)


@pytest.mark.parametrize("name", ["opponent", "learner_seat", "opponent_share", "generator", "states", "coins"])
def test_a_damaged_snapshot_changes_nothing(name):
    env = SelfPlayEnv(4, SHORT, 0, opponents="random", initial_state=counters)
    decisions, old = env.reset(), env.snapshot()
    play(env, decisions, 5)
    now = digest(env.snapshot())
    for damaged in (
        {key: each for key, each in old.items() if key != name},
        old | {name: old[name][1:] if name == "states" else old[name] + 77},
    ):
        with pytest.raises(ValueError, match=name):
            env.restore(damaged)
    assert digest(env.snapshot()) == now


def test_bad_input_is_named_and_moves_no_game():
    env = SelfPlayEnv(4, seed=0, initial_state=counters)
    with pytest.raises(RuntimeError, match="reset"):
        env.step([])
    decisions, before = env.reset(), digest(env.snapshot())
    legal = pick(decisions.action_mask, 0)
    with pytest.raises(IllegalActionError, match="action 69"):
        env.step(np.full_like(legal, 69), decisions.state)
    with pytest.raises(IllegalActionError, match="shape"):
        env.step(legal[1:], decisions.state)
    for state in (None, decisions.state[1:], decisions.state + 0.5):
        with pytest.raises(ValueError, match="a state like the one it got"):
            env.step(legal, state)
    with pytest.raises(ValueError, match="where must be"):
        env.ask("random", np.random.default_rng(0), where=[0, 1])
    assert digest(env.snapshot()) == before
    for weights in ([1], [0, 0], [1, -1], "11"):
        with pytest.raises(ValueError, match="opponent_weights"):
            SelfPlayEnv(4, opponents=["random", "greedy"], opponent_weights=weights)


def test_an_opponents_failure_does_not_hand_its_move_to_the_caller():
    env = SelfPlayEnv(20, seed=0, opponents=lambda observation, mask: 69)
    with pytest.raises(PolicyError, match="illegal action 69"):
        play(env, env.reset(), 1)
    with pytest.raises(RuntimeError, match="reset"):
        env.step([])


def test_a_batch_marks_the_moves_that_win_at_once():
    keys = {"phase": "keep", "faces": ["coin", "coin", "bomb", "skull"], "hands": [[], ["forbidden"]]}
    batch = BatchEnv(2)
    batch.reset(games=[position(coins=[coins, 5], **keys) for coins in (18, 17)])
    assert [np.flatnonzero(row).tolist() for row in batch.winning_actions()] == [[actions.STOP], []]


def test_a_snapshot_with_a_finished_game_or_with_other_memory_is_refused():
    env = SelfPlayEnv(2, SHORT, 0, skip_forced=False)
    env.reset()
    over = {"phase": 6, "turn": SHORT.max_turns, "to_act": 255}
    with pytest.raises(ValueError, match="is over"):
        env.restore(
            {name: np.full_like(each, over[name]) if name in over else each for name, each in env.snapshot().items()}
        )
    with pytest.raises(ValueError, match="does not keep: 'states'"):
        env.restore(env.snapshot() | {"states": np.zeros((2, 3))})


def test_a_structured_state_can_be_stored_and_one_that_is_no_array_is_refused():
    def make():
        return SelfPlayEnv(3, SHORT, 0, initial_state=lambda count: np.zeros(count, [("h", "f4", 2), ("name", "U3")]))

    env = make()
    now = env.reset()
    for _ in range(9):
        now.state["name"] = "abc"
        now, _ = env.step(pick(now.action_mask, 0), now.state)
    again = make().restore(safetensors.numpy.load(safetensors.numpy.save(env.snapshot())))
    assert "abc" in again.state["name"] and np.array_equal(again.state, now.state)
    with pytest.raises(ValueError, match="initial_state"):
        SelfPlayEnv(3, initial_state=lambda count: (np.zeros(count), np.zeros(count)))


def test_where_there_is_nothing_to_decide_an_empty_list_will_do():
    env = SelfPlayEnv(3, Rules.dice_only(), 0)
    assert len(env.reset().game) == 0 < len(env.step([])[0].game)
