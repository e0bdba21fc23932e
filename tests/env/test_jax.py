"""The JAX env plays the engine's games, and keeps Pgx's convention."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bonny_env import Game, Rules, actions, observation
from bonny_env.adapters import jax as bonny_jax
from bonny_env.adapters.jax.dealing import FEWEST
from bonny_env.adapters.jax.forced_moves import SMALLEST_BATCH
from bonny_env.adapters.jax.namespace import Uint64, _long_division
from bonny_env.array_rules.chance import below, keyed
from tests.table import assert_same_games, position, python, random_actions, random_game, random_rules, scalar_batch

SHORT = Rules(target_coins=5, max_turns=12)
#: The key is a raw one, so that collecting the tests starts none of JAX's threads.
ENV, KEY = bonny_jax.make(SHORT), np.zeros(2, np.uint32)


def same(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first, second))


def in_numpy(games):
    games = jax.device_get(games)
    return games._replace(seed=games.seed.high.astype(np.uint64) << 32 | games.seed.low)


def keys_of(seeds):
    return jax.random.wrap_key_data(np.stack([seeds >> 32, seeds & 2**32 - 1], axis=1).astype(np.uint32))


def test_the_hash_in_pairs_of_32_bits_is_the_one_in_64():
    seeds, keys = np.random.default_rng(0).integers(2**64, size=(2, 1000), dtype=np.uint64)
    keys[:2] = 2**64 - 1, 2**32 - 1
    pairs = [Uint64(*jax.random.key_data(keys_of(each)).T) for each in (seeds, keys)]
    assert np.array_equal(below(keyed(*pairs), 1296), below(keyed(seeds, keys), 1296))
    assert not jax.config.jax_enable_x64


class Inexact(np.ndarray):
    """Divides with an error of two units in the last place, as a GPU may."""

    def __truediv__(self, other):
        return np.asarray(self) / other * np.float32(1 + 2**-22)

    def __sub__(self, other):
        return (np.asarray(self) - np.asarray(other)).view(Inexact)


def test_quotients_are_exact_on_a_device_whose_division_is_not():
    numerators, denominators = np.mgrid[0:257, 1:257].astype(np.float32)
    assert np.array_equal(_long_division(numerators.view(Inexact), denominators), numerators / denominators)


@pytest.mark.slow
@pytest.mark.parametrize(("seats", "skip_forced"), [(3, True), (5, False)])
def test_under_vmap_it_plays_the_scalar_rules_games_whatever_each_ones_rules(seats, skip_forced):
    listed, rng = random_rules(300, seats, seed=seats), np.random.default_rng(0)
    assert len(listed) >= SMALLEST_BATCH
    env = bonny_jax.make(listed, skip_forced=skip_forced)
    batch = scalar_batch(300, listed, 0, autoreset=False, skip_forced=skip_forced)
    out, positions = batch.reset(), batch._batch.games
    states, step = jax.vmap(env.init)(keys_of(positions.seeds), jnp.arange(300)), jax.jit(jax.vmap(env.step))
    for _ in range(150):
        assert_same_games(in_numpy(states._game), positions)
        is_over = out.to_act < 0
        assert np.array_equal(states.legal_action_mask, out.action_mask | is_over[:, None])
        assert np.array_equal(states.current_player, positions.viewers(np.arange(300)))
        for name in ("observation", "rewards", "terminated", "truncated"):
            assert np.array_equal(getattr(states, name), getattr(out, name)), name
        chosen = random_actions(out, rng)
        states, out = step(states, chosen), batch.step(chosen)
    assert out.terminated.any() and out.truncated.any()
    assert np.array_equal(jax.vmap(env.observe, (0, None))(states, 1), batch.observe(1))
    compact = jax.vmap(lambda state: env.observe(state, 1, form="compact"))(states)
    assert np.array_equal(observation.expand(np.asarray(compact)), batch.observe(1))
    assert np.array_equal(jax.vmap(env.expand)(compact), batch.observe(1))
    assert np.isnan(ENV.expand(compact[np.argmax(compact[:, 0])])).all()  # from a table that is too large for it
    assert np.array_equal(jax.vmap(env.rule_features)(states), [observation.rule_features(each) for each in listed])
    assert [env.to_game(jax.tree.map(lambda x: x[7], states)).to_dict()] == [batch.game(7).to_dict()]


@pytest.mark.parametrize("seed", [0, 7, 2**32 + 1, 2**64 - 1])
@pytest.mark.slow
def test_from_seed_is_the_game_of_that_seed_at_every_move(seed):
    game, state, rng = Game(SHORT, seed), ENV.from_seed(seed), np.random.default_rng(0)
    while not game.is_over:
        assert ENV.to_game(state).to_dict() == game.to_dict() and state.current_player == game.to_act
        assert np.array_equal(state.legal_action_mask, game.action_mask()) and not state.rewards.any()
        assert all(np.array_equal(ENV.observe(state, seat), game.observe(seat)) for seat in (0, 1))
        game.step(action := int(rng.choice(game.legal_actions())))
        state = pickle.loads(pickle.dumps(ENV.step(state, action)))
    assert ENV.to_game(state).to_dict() == game.to_dict() and state.rewards.tolist() == list(game.rewards)
    assert state.legal_action_mask.all() and state.terminated != state.truncated
    assert same(ENV.step(state, actions.ROLL), state.replace(rewards=jnp.zeros(2)))


@pytest.mark.slow
def test_skip_forced_asks_for_a_games_first_move_and_then_for_choices_alone_under_scan_and_auto_reset():
    env, keys = bonny_jax.make(SHORT, starting_cards=0, skip_forced=True), jax.random.split(KEY, 100)

    def move(state, key):
        after = bonny_jax.auto_reset(env)(state, state.legal_action_mask.argmax(), key)
        return after, (after.legal_action_mask.sum(), after.terminated | after.truncated, after.rewards)

    legal, has_ended, rewards = jax.lax.scan(move, env.init(KEY), keys)[1]
    assert np.array_equal(legal == 1, has_ended) and has_ended.sum() > 5 and rewards.max() == 1


def test_a_state_has_pgxs_types():
    state = ENV.init(KEY)
    kinds = {name: (str(field.dtype), field.shape) for name, field in vars(state).items() if name[0] != "_"}
    assert kinds == {
        **{"current_player": ("int32", ()), "observation": ("float32", (160,)), "rewards": ("float32", (2,))},
        **{"legal_action_mask": ("bool", (70,)), "terminated": ("bool", ()), "truncated": ("bool", ())},
    }
    assert same(state, ENV.init(jax.random.key(0))) and same(state, ENV.from_seed(jnp.int32(0)))
    shapes = jax.eval_shape(bonny_jax.auto_reset(ENV), state, 1, KEY), jax.eval_shape(lambda: state)
    assert jax.tree.leaves(shapes[0]) == jax.tree.leaves(shapes[1])
    with pytest.raises(AttributeError):
        state.rewards = 0


@pytest.mark.parametrize("action", [actions.STOP, -1, 70, 257, 2**31 - 1, 2**40, np.int64(2**32 + 1), np.array(257)])
@pytest.mark.slow
def test_an_illegal_action_ends_the_game_against_the_offender(action):
    state = ENV.from_seed(7)
    after, offender = ENV.step(state, action), int(state.current_player)
    assert after.terminated and after.rewards[offender] == -1 and after.rewards.sum() == 0
    assert ENV.to_game(after).to_dict() == ENV.to_game(state).to_dict()
    assert same(ENV.step(after, actions.ROLL), after.replace(rewards=jnp.zeros(2)))


@pytest.mark.slow
def test_any_game_can_be_taken_up():
    for game in random_game(SHORT, 2**40):
        state = ENV.from_game(game)
        assert ENV.to_game(state).to_dict() == game.to_dict() and (state.terminated | state.truncated) == game.is_over


@pytest.mark.slow
def test_resampled_worlds_do_not_depend_on_hidden_cards_or_on_the_seed():
    hands = [[["coin"], ["skulls", "rotate"]], [["coin"], ["forbidden", "forbidden"]]]
    games = [position(SHORT.to_dict(), hands=each) for each in hands]
    states = [ENV.from_game(Game.from_dict(game.to_dict(), seed)) for seed, game in enumerate(games)]
    worlds = [ENV.resample(state, 0, jax.random.key(5)) for state in states]
    assert same(*worlds) and np.array_equal(worlds[0].observation, states[0].observation)
    assert ENV.to_game(worlds[0]).to_dict() == games[0].resample(0, 5).to_dict()
    assert not same(worlds[0]._game.hands, ENV.resample(states[0], 0, jax.random.key(6))._game.hands)


@pytest.mark.slow
def test_a_key_gives_the_luck_whatever_the_seed():
    states = [ENV.from_game(Game.from_dict({"rules": SHORT.to_dict()}, seed)) for seed in (1, 2)]
    throw = jax.jit(jax.vmap(ENV.step, (None, None, 0)))
    first, second = (throw(state, actions.ROLL, jax.random.split(KEY, 6000)) for state in states)
    assert same(first, second)
    assert np.mean(np.array(first._game.faces) == 0, axis=1) == pytest.approx([3 / 6, 2 / 6, 2 / 6, 1 / 6], abs=0.02)


@pytest.mark.slow
def test_auto_reset_keeps_the_result_and_deals_what_init_would_however_many_end():
    env, count = bonny_jax.make([SHORT, Rules(max_turns=1, starting_cards=1)]), 200
    indices = jnp.arange(count) % 2
    states, init = jax.vmap(env.init)(jax.random.split(KEY, count), indices), jax.jit(jax.vmap(env.init))
    both = jax.jit(jax.vmap(lambda *given: (bonny_jax.auto_reset(env)(*given), env.step(*given))))
    counts = set()
    for index in range(60):
        keys = jax.random.split(jax.random.key(index), count)
        states, old = both(states, states.legal_action_mask.argmax(axis=1), keys)
        ended, fresh = np.asarray(old.terminated | old.truncated), init(keys, indices)
        assert same(*((each.rewards, each.terminated, each.truncated) for each in (states, old)))
        for rows, expected in ((ended, fresh), (~ended, old)):
            parts = [
                (each._game, each.observation, each.legal_action_mask, each._step_count) for each in (states, expected)
            ]
            assert same(*jax.tree.map(lambda x, rows=rows: np.asarray(x)[rows], parts))
        counts.add(ended.sum())
    assert min(counts) == 0 and max(counts) > FEWEST


@pytest.mark.slow
def test_restart_works_on_one_game_and_leaves_an_unfinished_one():
    state = ENV.from_seed(7)
    assert same(ENV.restart(state, KEY), state) and same(ENV.restart(ENV.step(state, -1), KEY), ENV.init(KEY))


@pytest.mark.slow
def test_it_lowers_for_cuda_and_never_calls_the_host():
    def play(keys):
        step = jax.vmap(bonny_jax.auto_reset(ENV))
        states = jax.vmap(ENV.resample, (0, None, 0))(jax.vmap(ENV.init)(keys), 0, keys)
        return jax.lax.scan(lambda s, _: (step(s, s.legal_action_mask.argmax(1), keys), s.rewards), states, length=3)[1]

    text = jax.export.export(jax.jit(play), platforms=["cuda"])(jax.random.split(KEY, 64)).mlir_module()
    assert "stablehlo.while" in text and "python_gpu_callback" not in text and "custom_call" not in text


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: ENV.step(s, 1.0), "action must be one integer"),
        (lambda s: ENV.step(s, [1, 1]), "action must be one integer"),
        (lambda s: ENV.step(s, 1, jax.random.split(KEY)), "one key"),
        (lambda s: ENV.step(jax.tree.map(lambda x: x[None], s), 1), "use jax.vmap"),
        (lambda s: ENV.observe(s, 2), "player"),
        (lambda s: ENV.observe(s, form="bytes"), "form"),
        (lambda s: ENV.expand(s.observation), "54 uint8"),
        (lambda s: bonny_jax.make(skip_forced="no"), "skip_forced"),
        (lambda s: ENV.resample(s, -1, KEY), "player"),
        (lambda s: ENV.init(KEY, 1), "rules_index"),
        (lambda s: ENV.from_seed(-1), "seed"),
        (lambda s: ENV.from_seed(2**64), "seed"),
        (lambda s: ENV.from_game(Game()), "other rules"),
        (lambda s: ENV.from_game(Game(SHORT, explicit_chance=True)), "chance"),
        (lambda s: bonny_jax.make(num_players=6), "num_players"),
    ],
)
def test_bad_input_names_its_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call(ENV.from_seed(0))


@pytest.mark.slow
def test_without_jax_the_error_names_the_extra():
    code = "import sys; sys.modules['jax'] = None\ntry: import bonny_agents.jax\nexcept ImportError as e: print(e)"
    assert "[jax]" in python(code)


@pytest.mark.slow
def test_it_runs_under_shard_map_and_under_strict_promotion():
    code = """
from tests.env.test_jax import *
def play(keys):
    states = jax.vmap(ENV.resample, (0, None, 0))(jax.vmap(ENV.init)(keys), 0, keys)
    states = jax.vmap(bonny_jax.auto_reset(ENV), (0, None, 0))(states, 1, keys)
    return states.observation, jax.vmap(ENV.observe, (0, None))(states, jnp.int32(1))
games, keys = jax.P("games"), jax.random.split(KEY, 8)
sharded = jax.shard_map(play, mesh=jax.sharding.Mesh(jax.devices(), "games"), in_specs=games, out_specs=games)
print(jax.device_count(), same(jax.jit(sharded)(keys), jax.jit(play)(keys)))
"""
    strict = {"JAX_NUMPY_DTYPE_PROMOTION": "strict", "JAX_NUMPY_RANK_PROMOTION": "raise"}
    assert python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2", **strict) == "2 True"


@pytest.mark.slow
def test_a_gradient_passes_a_step_whose_state_has_shaped_rewards():
    def shaped_return(weight):
        states = jax.vmap(ENV.from_seed)(jnp.arange(2))
        shaped = states.replace(rewards=states.rewards + weight)
        return shaped.rewards.sum() + jax.vmap(ENV.step, (0, None))(shaped, 1).rewards.sum()

    assert jax.jit(jax.grad(shaped_return))(1.0) == 4


def test_rule_features_are_those_of_the_rules_that_a_state_carries():
    rules = Rules(target_coins=7, sides={"red": (3, 1, 1, 1)}, card_after_bust=True)
    state = bonny_jax.make(rules).init(jax.random.key(0))
    assert np.array_equal(bonny_jax.make().rule_features(state), observation.rule_features(rules))


@pytest.mark.slow
def test_flax_stores_a_state_and_its_games_go_on():
    serialization, env = pytest.importorskip("flax.serialization"), bonny_jax.make()
    states, like = (jax.vmap(env.init)(jax.random.split(jax.random.key(seed), 4)) for seed in (0, 1))
    restored = serialization.from_bytes({"games": like}, serialization.to_bytes({"games": states}))["games"]
    after = [jax.vmap(env.step)(each, each.legal_action_mask.argmax(axis=1)) for each in (states, restored)]
    assert jax.tree.all(jax.tree.map(np.array_equal, *after))
