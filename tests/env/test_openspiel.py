import copy
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import evaluate_bots, generate_playthrough, outcome_sampling_mccfr
from open_spiel.python.algorithms.get_all_states import get_all_states
from open_spiel.python.algorithms.random_agent import RandomAgent
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.policy import TabularPolicy, UniformRandomPolicy

from bonny_agents import match
from bonny_env import Rules, history
from bonny_env.adapters.openspiel import BonnyBot, BonnySpielPolicy, OpenSpielPolicy

FEW_CARDS = "deck_coin=2,deck_swap_die=1,deck_skulls=2,deck_steal_card=6,deck_rotate=1,deck_swap_all=1,deck_forbidden=2"


def states(game, seed):
    state, rng = game.new_initial_state(), np.random.default_rng(seed)
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(outcomes, p=chances))
        else:
            yield state
            state.apply_action(rng.choice(state.legal_actions()))


@pytest.mark.parametrize("players", [2, 5])
def test_openspiels_own_check(players):
    pyspiel.random_sim_test(
        pyspiel.load_game(f"bonny(players={players},target_coins=7)"), num_sims=2, serialize=True, verbose=False
    )


def test_parameters_are_the_rules():
    game = pyspiel.load_game("bonny(players=3,first_player=1,deck_coin=0,card_after_bust=True,skulls_card=die)")
    assert game.rules == Rules(3, first_player=1, deck={"coin": 0}, card_after_bust=True, skulls_card="die")


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["players=2", "players=5", f"players=2,{FEW_CARDS}", f"players=4,{FEW_CARDS}"])
def test_a_resampled_state_looks_the_same_and_betrays_nothing(settings):
    changed = 0
    for step, state in enumerate(states(pyspiel.load_game(f"bonny({settings})"), 0)):
        if step % 11 == 0:
            player = state.current_player()
            other = state.resample_from_infostate(player, lambda step=step: step / 1000)
            assert other.information_state_string(player) == state.information_state_string(player)
            assert other.observation_tensor(player) == state.observation_tensor(player)
            assert other.legal_actions() == state.legal_actions()
            again = [each.resample_from_infostate(player, lambda: 0.5).history() for each in (state, other)]
            assert again[0] == again[1]
            changed += other.history() != state.history()
    assert changed >= 3


def test_information_states_have_perfect_recall_and_copies_keep_them():
    before = ""
    for state in states(pyspiel.load_game("bonny(target_coins=6)"), 1):
        now = state.information_state_string(0)
        assert now.startswith(before) and now != before
        assert {
            each.information_state_string(0) for each in (copy.deepcopy(state), pickle.loads(pickle.dumps(state)))
        } == {now}
        before = now


@pytest.mark.slow
def test_outcome_sampling_mccfr_learns_to_take_the_winning_coins():
    np.random.seed(0)  # noqa: NPY002 (the solver has no generator of its own)
    no_cards = ",".join(f"deck_{card}=0" for card in Rules().deck)
    game = pyspiel.load_game(f"bonny(target_coins=3,first_player=0,max_turns=2,{no_cards})")
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(game)
    for _ in range(1500):
        solver.iteration()
    state = game.new_initial_state()
    for action in (1, 0, 3, 3, 1):  # the roll: coin, skull, skull, card
        state.apply_action(action)
    assert solver.average_policy().action_probabilities(state)[2] > 0.5


@pytest.mark.slow
def test_the_information_state_has_a_tensor_that_hides_what_the_string_hides():
    game, tensors = pyspiel.load_game("bonny(target_coins=6,window=8)"), set()
    assert game.information_state_tensor_size() == 160 + 5 + 8 * history.EVENT_SIZE
    for state in states(game, 2):
        player = state.current_player()
        tensor = state.information_state_tensor(player)
        assert state.resample_from_infostate(player, lambda: 0.3).information_state_tensor(player) == tensor
        assert tensor[:160] == state.observation_tensor() == pyspiel.State.observation_tensor(state, player)
        assert state.legal_actions() == pyspiel.State.legal_actions(state) and state.legal_actions(1 - player) == []
        assert tuple(tensor) not in tensors and any(tensor[165:])
        tensors.add(tuple(tensor))


def test_a_playthrough_can_be_generated():
    text = generate_playthrough.playthrough("bonny(target_coins=3,window=1)", None, seed=0)
    assert "InformationStateTensor(0)" in text and "IsTerminal() = True" in text


@pytest.mark.parametrize("name", ["heuristic", "tests.table:Witness"])
@pytest.mark.slow
def test_a_policy_is_a_bot_and_an_openspiel_policy_and_comes_back_the_same(name):
    game = pyspiel.load_game("bonny(players=3,target_coins=5)")
    bots = [BonnyBot(game, name, 0) for _ in range(3)]
    assert max(evaluate_bots.evaluate_bots(game.new_initial_state(), bots, np.random.default_rng(0))) == 1
    expected = match(name, "greedy", game.rules, 9).standings[0]
    for player in (bots, BonnySpielPolicy(game, name)):
        assert match(OpenSpielPolicy(game, player, expected.name), "greedy", games=9).standings[0] == expected


@pytest.mark.parametrize(
    "settings", ["first_player=1", "first_player=1," + ",".join(f"deck_{card}=0" for card in Rules().deck)]
)
def test_openspiels_own_players_are_rated_in_their_real_seats(settings):
    game = pyspiel.load_game(f"bonny(target_coins=4,{settings})")
    bots = [pyspiel.make_uniform_random_bot(player, 0) for player in range(2)]  # each knows only its player's moves
    for player in (bots, UniformRandomPolicy(game)):
        assert 0.3 < match(OpenSpielPolicy(game, player), "random", games=60).win_rate < 0.7
    chances = BonnySpielPolicy(game, "random").action_probabilities(state := next(states(game, 0)))
    assert chances == UniformRandomPolicy(game).action_probabilities(state)


def test_no_history_is_longer_than_the_game_declares_and_a_tree_walk_is_told_why_it_cannot_end():
    game = pyspiel.load_game("bonny(target_coins=3,max_turns=1)")
    with pytest.raises(ValueError, match="first_player=0"):
        TabularPolicy(game)
    state = game.new_initial_state()
    with pytest.raises(ValueError, match="ties"):
        while len(state.history()) <= game.max_chance_nodes_in_history():
            state.apply_action(state.legal_actions()[0])


@pytest.mark.slow
def test_a_small_game_with_a_fixed_first_player_has_a_table():
    no_cards = ",".join(f"deck_{card}=0" for card in Rules().deck)
    game = pyspiel.load_game(f"bonny(target_coins=3,max_turns=1,first_player=0,reserve_exactly_one=True,{no_cards})")
    assert len(get_all_states(game, depth_limit=6)) > 256


def test_players_that_cannot_play_are_refused_at_once():
    game = pyspiel.load_game("bonny")
    for bot in (pyspiel.make_uniform_random_bot(0, 0), UniformRandomBot(0, None)):
        with pytest.raises(ValueError, match="one player alone"):
            OpenSpielPolicy(game, bot)
    with pytest.raises(ValueError, match="JointRLAgentPolicy"):
        OpenSpielPolicy(game, RandomAgent(0, 70))
    with pytest.raises(ValueError, match="written in Python"):
        OpenSpielPolicy(game, pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 10, 100, False, 0, False))
