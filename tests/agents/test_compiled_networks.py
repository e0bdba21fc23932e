"""Networks and strangers run in compiled code, and the seating asks them from within its kernel."""

import pickle

import gymnasium
import numpy as np
import pytest

from bonny_agents import PolicyFile, load
from bonny_agents.networks.compiled import CompiledNetwork
from bonny_agents.networks.layers import RULES_LAYER, layer_shapes
from bonny_agents.networks.mlp import Mlp
from bonny_agents.networks.symmetric import Symmetric
from bonny_agents.policies.network import NetworkPolicy
from bonny_agents.storage.shipped import STRANGERS
from bonny_env import BatchEnv, Game, MemoryPolicy, Rules, SelfPlayEnv, TransitionEnv, observation
from bonny_env.engine import GameBatch
from bonny_env.seating import Pace, Player, Seating


def random_file(kind, hidden, activation, seats=3, reads_rules=False):
    architecture = {"kind": kind, "hidden": hidden, "activation": activation, "rival": 21}
    shapes = {"mlp": Mlp, "symmetric": Symmetric}[kind].shapes(architecture, True)
    if reads_rules:
        shapes |= layer_shapes(RULES_LAYER, hidden[0], observation.RULES_SIZE)
    rng = np.random.default_rng(0)
    weights = {name: (2 * rng.normal(size=shape) / shape[-1] ** 0.5).astype("f") for name, shape in shapes.items()}
    return PolicyFile(Rules(seats), architecture, weights)


def positions(rules, count=150):
    batch, rng = BatchEnv(count, rules, seed=0, skip_forced=True), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(40):
        out = batch.step(load("random").act(*out[:2], rng))
    return out.observation, out.action_mask


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("hidden", [[], [1], [65, 17], [333, 200, 16]])
@pytest.mark.parametrize(("kind", "seats"), [("mlp", 2), ("symmetric", 2), ("symmetric", 5)])
def test_compiled_code_computes_what_numpy_does(kind, seats, hidden, activation):
    network = random_file(kind, hidden, activation, seats, reads_rules=bool(hidden)).forward()
    seen, _ = positions(Rules(seats))
    longer = [observation.with_rule_features(seen, Rules(seats, target_coins=7))] if hidden else []
    for inputs in (seen, seen[:0], *longer):
        for ours, theirs in zip(CompiledNetwork(network)(inputs), network(inputs), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4, strict=True)


def test_compiled_tanh_is_right_from_zero_to_far_beyond_saturation():
    x = np.concatenate([np.linspace(-12, 12, 4001), [-1e30, 1e30, 1e-20]]).astype("f").reshape(-1, 4)
    found = CompiledNetwork(lambda x: x.__array_namespace__().tanh(x))(x)
    np.testing.assert_allclose(found, np.tanh(x.astype(float)), rtol=1e-6)


def test_a_row_gets_the_same_bits_in_any_batch_and_from_a_copy():
    network, (seen, _) = CompiledNetwork(PolicyFile.load("champion", Rules(4)).forward()), positions(Rules(4), 700)
    logits = network(seen)[0]
    assert np.array_equal(logits[5:6], network(seen[5:6])[0])
    assert np.array_equal(logits[::-3], pickle.loads(pickle.dumps(network))(seen[::-3])[0])


def in_python(name):
    """The same policy for any rules, but with its method replaced, so that the seating must call that."""

    def make(rules):
        policy = load(name, rules)
        method = "act_from" if isinstance(policy, MemoryPolicy) else "act"
        original = getattr(policy, method)
        setattr(policy, method, lambda *inputs: original(*inputs))
        return policy

    return make


def seen_against(kind, rules, opponents, steps=120, games=70, **options):
    env, rng, seen = kind(games, rules, seed=1, opponents=opponents, **options), np.random.default_rng(0), []
    choices = env.reset()
    for _ in range(steps):
        choices, _ = env.step(load("random").act(*choices[:2], rng))
        seen.append(choices.observation)
    return np.concatenate(seen)


@pytest.fixture
def asked_in_python(monkeypatch):
    names, ask = [], Player.ask_from
    monkeypatch.setattr(Player, "ask_from", lambda self, *rest: names.append(self.info.name) or ask(self, *rest))
    return names


@pytest.mark.parametrize("kind", [SelfPlayEnv, TransitionEnv])
@pytest.mark.parametrize(
    ("rules", "names"),
    [
        (Rules(), ["champion"]),
        (Rules(4), ["champion-v0", "champion-v1", "heuristic", *STRANGERS]),
        ([Rules(3), Rules(5)], ["train-grudge", "test-gang", "train-truce-bot"]),
        ([Rules(3, target_coins=5), Rules(3, target_coins=30), Rules(2, starting_coins=2)], ["generalist"]),
    ],
)
def test_the_kernel_plays_the_games_that_python_would(kind, rules, names, asked_in_python):
    compiled = seen_against(kind, rules, names)
    assert not asked_in_python
    assert np.array_equal(compiled, seen_against(kind, rules, list(map(in_python, names))))
    assert asked_in_python


def test_games_against_a_sampling_network_depend_on_the_seed_and_not_on_the_threads():
    policy = load("champion", temperature=2)
    one, three = (seen_against(TransitionEnv, Rules(), policy, 10, 2500, threads=threads) for threads in (1, 3))
    assert np.array_equal(one, three)


def test_the_kernel_samples_each_move_as_often_as_the_policy_says(asked_in_python):
    game, policy = Game(seed=3), load("champion", temperature=3)
    while len(game.legal_actions()) < 4:
        game.step(game.legal_actions()[0])
    batch = GameBatch(Rules(), 20_000, 0, 2)
    batch.start_from(batch.every, game.to_positions()[np.zeros(len(batch), int)])
    seating = Seating(batch, [policy], Pace.CHOICE)
    seating.seat(batch.every, 0)
    seating.choose(batch.every, np.random.default_rng(0))
    chances = policy.probabilities(game.observe(game.to_act)[None], game.action_mask()[None])[0]
    assert chances.max() < 0.9 and not asked_in_python
    assert np.abs(np.bincount(seating.actions, minlength=70) / len(batch) - chances).max() < 0.012


def test_a_policy_that_is_changed_after_it_was_seated_plays_as_changed():
    def seen(temperature, later):
        policy = load("champion", temperature=temperature)
        env = gymnasium.make_vec("Bonny-v0", 50, opponents=policy)
        for each in later:
            policy.temperature = each
            env.reset(seed=0)
        return env.reset(seed=0)[0]

    assert not np.array_equal(seen(0, []), seen(50, []))
    assert np.array_equal(seen(0, [50]), seen(50, [])) and np.array_equal(seen(0, [50, 0]), seen(0, []))


def test_a_method_that_replaces_the_compiled_one_is_asked():
    class Remembering(NetworkPolicy):
        def initial_state(self, count):
            return np.zeros(count)

        def act_from(self, state, observation, action_mask, events, rng):
            return greedy.act(observation, action_mask, rng), state

    greedy, borrowing = load("greedy"), load("champion")
    borrowing.act = load("champion-v0").act
    remembering = Remembering.of_file(PolicyFile.load("champion"), Rules(), "mine", 0)
    for policy, name in ((borrowing, "champion-v0"), (remembering, "greedy")):
        assert np.array_equal(*(seen_against(SelfPlayEnv, Rules(), each, 30) for each in (policy, name)))


def test_games_do_not_depend_on_what_happens_to_other_policies(monkeypatch):
    policy, step = load("champion", temperature=1), SelfPlayEnv.step
    undisturbed = seen_against(SelfPlayEnv, Rules(), policy, 20)
    monkeypatch.setattr(SelfPlayEnv, "step", lambda *given: load("greedy").under(Rules(3)) and step(*given))
    assert np.array_equal(seen_against(SelfPlayEnv, Rules(), policy, 20), undisturbed)


def test_an_env_keeps_its_opponents_if_seating_new_ones_is_interrupted(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    env, twin = (SelfPlayEnv(64, Rules(3), 0, opponents=["greedy", "train-grudge-bot"]) for _ in range(2))
    decisions, _ = env.reset(), twin.reset()
    monkeypatch.setattr(NetworkPolicy, "compiled_form", interrupt)
    with pytest.raises(KeyboardInterrupt):
        env.set_opponents("champion")
    for _ in range(100):
        actions = decisions.action_mask.argmax(axis=1)
        decisions, _ = env.step(actions)
        assert np.array_equal(decisions.observation, twin.step(actions)[0].observation)


def test_a_seated_network_can_take_new_weights():
    old, new = (PolicyFile.load(name).forward() for name in ("champion-v0", "champion-v1"))
    network = CompiledNetwork(old)
    env = gymnasium.make_vec(
        "Bonny-v0", 500, opponents=NetworkPolicy(network, Rules(), "mine", 0, load("champion").rule_range)
    )
    before = env.reset(seed=0)[0]
    network.take_weights(new)
    expected = gymnasium.make_vec("Bonny-v0", 500, opponents="champion-v1").reset(seed=0)[0]
    assert np.array_equal(env.reset(seed=0)[0], expected) and not np.array_equal(before, expected)


def test_a_snapshot_among_strangers_goes_on_as_the_env_does():
    env, twin = (SelfPlayEnv(64, Rules(4), seed, opponents="train-strangers-v0") for seed in (0, 1))
    decisions, rng = env.reset(), np.random.default_rng(0)
    for step in range(200):
        if step == 80:
            twin.restore(env.snapshot())
        actions = load("random").act(*decisions[:2], rng)
        decisions, _ = env.step(actions)
        assert step < 80 or np.array_equal(twin.step(actions)[0].observation, decisions.observation)
