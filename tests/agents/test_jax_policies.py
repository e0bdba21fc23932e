"""Stored networks as JAX functions."""

import jax
import numpy as np
import pytest

import bonny_agents
import bonny_agents.jax
from bonny_env import BatchEnv, Rules, observation
from bonny_env.adapters import jax as bonny_jax
from tests.table import SAMPLES, random_actions


def seen_under(rules):
    batch, rng = BatchEnv(200, rules, 0, skip_forced=True), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(20):
        out = batch.step(random_actions(out, rng))
    return out.observation, out.action_mask


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("champion-v0", Rules()),
        pytest.param("champion", Rules(5), marks=pytest.mark.slow),
        ("generalist", Rules(target_coins=10)),
        pytest.param(SAMPLES / "run", None, marks=pytest.mark.slow),
    ],
    ids=["mlp", "champion", "generalist", "run"],
)
def test_a_network_computes_in_jax_what_it_does_in_numpy(name, rules):
    ours, theirs = bonny_agents.jax.load(name, rules), bonny_agents.load(name, rules)
    seen, masks = seen_under(ours.rules)
    chosen, logits, values = jax.jit(lambda *x: (ours(*x), ours.logits(*x), ours.values(x[0])))(seen, masks)
    assert np.array_equal(chosen, theirs.act(seen, masks, None)) and ours.rules == theirs.rules
    assert np.allclose(jax.nn.softmax(logits), theirs.preferences(seen, masks), atol=1e-4)
    assert np.allclose(values, theirs.values(seen), atol=1e-5)


@pytest.mark.slow
def test_it_takes_any_leading_axes_rule_features_and_a_temperature():
    rules, other = Rules(), Rules(target_coins=10)
    (seen, masks), key = seen_under(other), jax.random.key(0)
    policy = bonny_agents.jax.load("generalist", rules, temperature=2)
    longer = np.concatenate([seen[3], observation.rule_features(other)])
    assert np.allclose(policy.values(longer), bonny_agents.load("generalist", other).values(seen)[3], atol=1e-5)
    drawn = jax.jit(policy)(np.tile(longer, (40, 100, 1)), np.tile(masks[3], (40, 100, 1)), key)
    expected = bonny_agents.load("generalist", other, temperature=2).probabilities(seen, masks)[3]
    assert np.bincount(drawn.ravel(), minlength=70) / 4000 == pytest.approx(expected, abs=0.03)
    with pytest.raises(ValueError, match="needs a key"):
        policy(longer, masks[3])


@pytest.mark.parametrize(
    ("name", "words"), [("heuristic", "no network"), (SAMPLES / "run-with-memory", "memory")], ids=["bot", "gru"]
)
def test_what_cannot_run_in_jax_is_refused(name, words):
    with pytest.raises(ValueError, match=words):
        bonny_agents.jax.load(name)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "champion", "bonny_agents.jax.load"),
        (lambda: bonny_agents.jax.load("champion", Rules(2)), "loaded for 2 players"),
        (lambda: lambda seen, masks, key: masks.argmax(), "integers of shape"),
        (lambda: lambda seen, masks, key: seen[:, 0], "integers of shape"),
    ],
)
def test_a_match_refuses_what_is_no_policy_for_its_table(make, words):
    with pytest.raises(ValueError, match=f"opponent: .*{words}"):
        bonny_agents.jax.win_rate(
            bonny_jax.make(Rules(3)), lambda _, masks, key: masks.argmax(1), make(), jax.random.key(0)
        )


@pytest.mark.slow
def test_a_match_on_the_device_agrees_with_the_arena_and_an_illegal_action_gives_no_figure():
    rules, key = Rules(3, target_coins=5), jax.random.key(0)
    env, policy = bonny_jax.make(rules), bonny_agents.jax.load("generalist", rules)

    @jax.jit
    def rate(cheats):
        def rival(seen, masks, key):
            return jax.random.categorical(key, jax.numpy.log(masks | cheats))

        return bonny_agents.jax.win_rate(env, policy, rival, key, games=6000)

    assert rate(False) == pytest.approx(
        bonny_agents.match("generalist", "random", rules, 20_000, 0).win_rate, abs=0.025
    )
    assert np.isnan(rate(True))


OTHER = Rules(target_coins=10, sides={"red": (3, 1, 1, 1)}, skulls_card="die", card_after_bust=True)


@pytest.mark.slow
def test_in_a_match_a_network_plays_by_the_rules_of_the_env():
    env, fitting = bonny_jax.make(OTHER), bonny_agents.jax.load("generalist", OTHER)
    rates = [
        bonny_agents.jax.win_rate(env, policy, fitting, jax.random.key(0), 256)
        for policy in (fitting, bonny_agents.jax.load("generalist"))
    ]
    assert rates[0] == rates[1]


def test_a_network_refuses_observations_of_rules_that_it_was_not_loaded_for():
    (seen, masks), policy = seen_under(OTHER), bonny_agents.jax.load("generalist")
    with pytest.raises(ValueError, match="loaded for other rules"):
        policy(seen, masks)
    assert (jax.jit(policy)(seen, masks) == -1).all()
    with pytest.raises(ValueError, match=r"loaded for a list of rules.*rule_features"):
        bonny_agents.jax.load("generalist", [Rules(), OTHER])(seen, masks)
    expected = bonny_agents.jax.load("generalist", OTHER)(seen, masks)
    assert np.array_equal(policy(observation.with_rule_features(seen, OTHER), masks), expected)


def test_every_product_of_a_named_network_asks_for_full_precision():
    lowered = jax.jit(bonny_agents.jax.load("champion")).lower(*seen_under(Rules())).as_text()
    products = [line for line in lowered.splitlines() if "dot_general" in line]
    assert products and all("precision = [HIGHEST, HIGHEST]" in line for line in products)
