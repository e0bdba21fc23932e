"""`TextEnv` plays the engine's games in TextArena's convention."""

import copy
import pickle
import re

import numpy as np
import pytest

from bonny_agents import Mixture, TextPolicy
from bonny_agents.text import TextEnv
from bonny_env import Game, PolicyError, Rules
from bonny_env.seating import Follower
from tests.table import ask_one, position

SHORT = Rules(3, target_coins=6)
pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


def any_move(prompt):
    return f"Answer: {1 + len(prompt) % max(len(re.findall(r'(?m)^[0-9]+[.] ', prompt)), 1)}"


def finish(env, reply=any_move):
    asked, done = [], False
    while not done:
        asked.append(env.get_observation())
        done, _ = env.step(reply(asked[-1][1]))
    return asked, *env.close()


def played(env, seed, reply=any_move):
    env.reset(seed=seed)
    return finish(env, reply)


def test_a_seed_gives_that_game_and_each_seat_gets_the_prompt_of_a_text_policy():
    env, prompts = TextEnv(SHORT, events=9), []
    asked, rewards, info = played(env, 7)
    policy = TextPolicy(lambda prompt: (prompts.append(prompt), any_move(prompt))[1], SHORT, events=9)
    game, follower = Game(SHORT, 7, record=True), Follower(policy, SHORT)
    while not game.is_over:
        game.step(follower.choose(game, None))
    assert [prompt for _, prompt in asked] == prompts and env.game.to_dict() == game.to_dict()
    assert rewards == dict(enumerate(game.rewards)) and info[0]["reason"] == f"Player {game.winner} has won."
    assert [info[seat]["turn_count"] for seat in range(3)] == np.bincount([seat for seat, _ in asked]).tolist()


@pytest.mark.parametrize(
    "opponents",
    ["random", ["greedy", "heuristic"], [["greedy", "random"]], Mixture({"greedy": 1, "random": 1}), "train-strangers"],
    ids=["one", "pool", "by chair", "mixture", "memory"],
)
def test_among_opponents_one_seat_is_asked_and_a_seed_fixes_this_game_and_the_next(opponents):
    first, second = (TextEnv(SHORT, opponents, seat=1) for _ in range(2))
    played(second, 99)
    games = [[played(env, seed) for seed in (3, None, None)] for env in (first, second)]
    assert games[0] == games[1] and games[0][0] != games[0][1] != games[0][2]
    assert {seat for asked, _, _ in games[0] for seat, _ in asked} == {1}


def test_a_text_policy_obeys_retries_that_are_assigned_later():
    prompts = []
    policy = TextPolicy(prompts.append, SHORT, retries=2)
    policy.retries = 0
    ask_one(policy, position(SHORT.to_dict(), hands=[["coin"], [], []]))
    assert len(prompts) == 1


def test_a_copy_goes_on_as_the_original_does():
    env = TextEnv(SHORT, "random")
    env.reset(3, 0)
    env.step("Answer: 1")
    assert finish(copy.deepcopy(env)) == finish(pickle.loads(pickle.dumps(env))) == finish(env)


def test_a_prompt_holds_no_card_that_its_seat_cannot_see():
    by_view = {}
    env = TextEnv(Rules(deck={"swap_die": 0, "steal_card": 0, "rotate": 0, "swap_all": 0}, first_player=0))
    for seed in range(60):
        env.reset(seed=seed)
        game = env.game
        known = str((game.view(game.to_act), game.history(game.to_act)))
        by_view.setdefault(known, []).append((env.get_observation(), str(game.to_dict()["hands"])))
    assert any(len({hands for _, hands in alike}) > 1 for alike in by_view.values())
    assert all(len({prompt for prompt, _ in alike}) == 1 for alike in by_view.values())


@pytest.mark.parametrize("rules", [Rules(target_coins=5), SHORT, Rules(5, target_coins=5), Rules(max_turns=2)], ids=str)
def test_giving_no_answer_never_pays_better_than_any_way_of_playing(rules):
    env = TextEnv(rules)
    asked, rewards, info = played(env, 0, lambda _: "Let me think.")
    (seat, prompt), (_, again) = asked
    assert again.startswith(prompt) and "Your last reply" in again and info[seat]["invalid_move"]
    assert rewards[seat] == -1 and sum(rewards.values()) == pytest.approx(0)
    assert all(reward >= rewards[seat] for seed in range(3) for reward in played(env, seed)[1].values())


def test_an_unreadable_reply_changes_no_luck_and_every_choice_has_its_retry():
    env = TextEnv(SHORT, "random")
    _, rewards, _ = played(env, 1, lambda _: "1")
    end = env.game.to_dict()
    assert played(env, 1, lambda prompt: "1" if "Your last reply" in prompt else None)[1] == rewards
    assert env.game.to_dict() == end


def test_a_game_that_ends_before_your_first_choice_still_ends_the_loop_and_counts():
    env = TextEnv(Rules.dice_only(target_coins=3, first_player=1), "greedy")
    games = [played(env, seed) for seed in range(6)]
    assert [rewards[0] for asked, rewards, _ in games if "game is over" in asked[0][1]][:2] == [-1, -1]


def test_misuse_is_named():
    env = TextEnv(SHORT)
    with pytest.raises(ValueError, match="call reset"):
        env.get_observation()
    with pytest.raises(ValueError, match="num_players must be 3"):
        env.reset(2)
    env.reset(3, 0)
    assert env.close()[0] is None
    with pytest.raises(TypeError, match="a reply is text"):
        env.step(1)
    finish(env)
    with pytest.raises(ValueError, match="game is over"):
        env.step("1")
    with pytest.raises(AttributeError, match="rules"):
        env.rules = Rules()
    with pytest.raises(ValueError, match="opponents"):
        TextEnv(seat=1)


def test_after_an_opponents_failure_its_seat_is_never_shown():
    env = TextEnv(Rules(first_player=1), lambda observation, mask: 1 / 0)
    with pytest.raises(PolicyError):
        played(env, 0)
    with pytest.raises(ValueError, match="call reset"):
        env.get_observation()
