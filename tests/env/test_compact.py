import gymnasium
import numpy as np
import pytest

from bonny_agents import load, match
from bonny_env import BatchEnv, Game, Rules, observation
from bonny_env.adapters.sb3 import BonnyVecEnv
from bonny_env.engine.record import state
from bonny_train import Expand
from tests.table import MANY_RULES, label, quick_one_in, random_actions, random_game

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


@pytest.mark.parametrize("rules", quick_one_in(3, MANY_RULES[::3] + MANY_RULES[33:36]), ids=label)
def test_compact_observations_expand_bit_for_bit_from_every_seat(rules):
    import torch

    floats, compact = (BatchEnv(48, rules, 0, observation=form) for form in ("float", "compact"))
    out, rng, pairs = floats.reset(), np.random.default_rng(0), []
    compact.reset()
    for step in range(250):
        chosen, seat = random_actions(out, rng), step % rules.num_players
        out = floats.step(chosen)
        pairs.append((out.observation, compact.step(chosen).observation))
        pairs.append((floats.observe(seat, final=True), compact.observe(seat, final=True)))
    expected, packed = (np.stack(each) for each in zip(*pairs, strict=True))
    assert packed.dtype == np.uint8 and packed.shape[-1] == observation.COMPACT_SIZE <= 64
    assert observation.expand(packed, rules).tobytes() == expected.tobytes()
    assert Expand(rules)(torch.from_numpy(packed)).numpy().tobytes() == expected.tobytes()
    # It carries no more than the floats: where they are alike, so is it.
    distinct = [{row.tobytes() for row in each.reshape(-1, each.shape[-1])} for each in (expected, packed)]
    assert len(distinct[0]) == len(distinct[1])


def test_unseen_cards_and_the_turn_change_no_compact_observation():
    games = [game.clone() for game in random_game(Rules(4), 0) if not game.is_over]
    others = [Game.from_dict(game.resample(1, 7).to_dict() | {"turn": 500}) for game in games]
    batch, seen = BatchEnv(len(games), Rules(4), observation="compact"), []
    for positions in (games, others):
        batch.reset(games=positions)
        seen.append((batch.observe(1), batch.observe(2)))
    assert np.array_equal(seen[0][0], seen[1][0]) and not np.array_equal(seen[0][1], seen[1][1])


@pytest.mark.parametrize("name", ["random", "greedy", "heuristic", "champion", "search", "optimal"])
def test_every_shipped_policy_takes_either_form(name):
    rules = Rules.dice_only(target_coins=5) if name == "optimal" else Rules(3, target_coins=5)
    policy, moves = load(name, rules, **{"simulations": 8} if name == "search" else {}), []
    for form in ("float", "compact"):
        batch, rng = BatchEnv(8, rules, 0, observation=form), np.random.default_rng(0)
        out = batch.reset()
        moves.append([(out := batch.step(policy.act(*out[:2], rng))).to_act for _ in range(30)] + [batch.state()])
    assert all(map(np.array_equal, *moves))


def test_a_policy_can_ask_for_the_compact_form():
    class Packed:
        observation_form = "compact"

        def act(self, seen, masks, rng):
            assert seen.dtype == np.uint8
            return load("greedy").act(seen, masks, rng)

    assert match(Packed(), "random", games=50).win_rate == match("greedy", "random", games=50).win_rate


def test_the_envs_offer_it():
    def first(form):
        makers = (gymnasium.make, lambda name, **options: gymnasium.make_vec(name, 3, **options))
        envs = [make("Bonny-v0", observation=form) for make in makers]
        native = BonnyVecEnv(3, seed=0, observation=form)
        seen = [*(env.reset(seed=0)[0] for env in envs), native.reset()[0]]
        assert all(each in env.observation_space for each, env in zip(seen, [*envs, native], strict=True))
        return seen

    for compact, floats in zip(first("compact"), first("float"), strict=True):
        assert np.array_equal(observation.expand(compact, Rules()), floats)


def test_what_is_no_compact_observation_is_refused():
    seen = BatchEnv(2, seed=0, observation="compact").reset().observation
    for wrong, rules in ((seen + 200, None), (seen.astype(int), None), (seen[:, 1:], None), (seen, Rules(3))):
        with pytest.raises(ValueError, match="compact observation"):
            observation.expand(wrong, rules)
    with pytest.raises(ValueError, match="did you mean 'compact'"):
        BatchEnv(2, observation="compat")


def test_a_game_that_outgrows_the_engine_says_so(monkeypatch):
    monkeypatch.setattr(state, "SIZES", [("actions", 98, 64, 97)])
    with pytest.raises(OverflowError, match="97 actions"):
        state.check_capacity()
