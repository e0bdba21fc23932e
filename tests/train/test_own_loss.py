"""`train(config, network=, loss=)`, and the settings for them."""

import itertools
import tomllib

import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile
from bonny_env import Rules, SelfPlayEnv, observation
from bonny_train import Config, load_module, masked_log_softmax, ppo_loss, stored_config, train
from bonny_train.run.storage.folder import RunFolder
from tests.train.test_methods import labels

SMALL = {"games": 16, "rollout": 16, "minibatch": 128, "steps": 600, "threads": 1, "eval_against": []}


class Believer(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(160, 79)

    def forward(self, seen):
        return self.head(seen).split([70, 2, 7], dim=1)


def belief_loss(batch, outputs):
    loss, metrics = ppo_loss(batch, outputs)
    belief = (outputs[2] - batch.hands[:, 1]).square().mean()
    return loss + batch.config.extra["weight"] * belief, metrics | {"belief": belief, "rows": len(batch.action)}


def loss_with_many_settings(batch, outputs):
    loss, metrics = belief_loss(batch, outputs)
    return loss, metrics | {"settings": len(dict(batch.config.extra))}


def scaled(batch, outputs, factor=2):
    loss, metrics = ppo_loss(batch, outputs)
    return factor * loss, metrics


def weights_of(run):
    return PolicyFile.load(run.folder).digest()


def test_the_default_loss_passed_in_and_kept_hands_change_nothing(tmp_path):
    ways = [({}, None), ({}, ppo_loss), ({"keep_hands": True}, lambda *given: ppo_loss(*given)), ({"entropy": 1}, None)]
    runs = [train(SMALL | each | {"out": tmp_path / f"{n}"}, loss=loss) for n, (each, loss) in enumerate(ways)]
    assert weights_of(runs[0]) == weights_of(runs[1]) == weights_of(runs[2]) != weights_of(runs[3])
    assert train(stored_config(runs[1].folder), resume=True).finished


@pytest.mark.slow
def test_a_further_head_learns_and_its_metrics_are_logged(tmp_path):
    settings = SMALL | {"steps": 12_000, "keep_hands": True, "extra": {"weight": 1.0}, "out": tmp_path}
    torch.manual_seed(0)  # for the first weights, which otherwise depend on the tests before
    run = train(settings | {"eval_against": ["random"], "final_games": 10}, Believer(), loss=belief_loss)
    rows = RunFolder(tmp_path).metrics.rows()
    assert rows[-1]["belief"] < 0.8 * rows[0]["belief"] and rows[0]["rows"] > 64 and "policy_loss" in rows[0]
    assert run.results and load_module(run.policy_path, Believer()).values(np.zeros((1, 160))).shape == (1, 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": {"num_players": 3, "max_turns": 5}, "opponents": ["greedy", "past"], "learn_share": 0.5},
        pytest.param({"vary": {"num_players": [2, 4]}}, marks=pytest.mark.slow),
        pytest.param({"architecture": "gru", "opponents": [{"greedy": 1, "random": 1}]}, marks=pytest.mark.slow),
        pytest.param({"architecture": "symmetric", "rules": {"num_players": 5}}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_minibatch_has_each_decisions_own_hands_and_outputs_of_full_width(tmp_path, settings):
    shares = []

    def checking(batch, outputs):
        seen, count = observation.fields(batch.observation[:, :160].contiguous().numpy()), len(batch.action)
        assert batch.hands.shape == (count, 5, 7) and [len(outputs), outputs[0].shape] == [2, (count, 70)]
        assert np.array_equal(batch.hands[:, 0] > 0, seen["holds"])
        assert np.array_equal(batch.hands.sum(dim=2) > 0, seen["seats"]["has_cards"].reshape(count, 5))
        now = masked_log_softmax(outputs[0], batch.action_mask).gather(1, batch.action[:, None])[:, 0]
        assert shares or torch.allclose(now, batch.log_probability, atol=1e-4)
        shares.append(batch.done)
        return ppo_loss(batch, outputs)

    train(SMALL | settings | {"keep_hands": True, "out": tmp_path}, loss=checking)
    assert shares[0] == 0 and 0.5 < shares[-1] < 1


def test_the_envs_hands_are_the_true_ones_in_the_deciders_order():
    env = SelfPlayEnv(8, [Rules(3), Rules(5)], 0)
    now = env.reset()
    for hands, row, seat in zip(env.hands(), now.game, now.seat, strict=True):
        true = [[hand.count(card) for card in Rules().deck] for hand in env.game(row).to_dict()["hands"]]
        assert hands.tolist() == true[seat:] + true[:seat] + [[0] * 7] * (5 - len(true))


def changed_in_place(loss, metrics):
    kept = loss.exp()
    return kept.add_(1), metrics


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda loss, metrics: 1 / 0, ValueError, r"raised ZeroDivisionError at test_own_loss.py, line \d+"),
        (lambda loss, metrics: (loss + torch.nan, metrics), FloatingPointError, "or its gradient is NaN"),
        (lambda loss, metrics: ((0 * loss).sqrt(), metrics), FloatingPointError, "or its gradient is NaN"),
        (lambda loss, metrics: (loss, {"mine": torch.inf}), FloatingPointError, "is NaN or infinite"),
        (lambda loss, metrics: (loss.repeat(3), metrics), ValueError, r"must give one number.*\(3,\)"),
        (lambda loss, metrics: (loss.item(), metrics), ValueError, "must give one number"),
        (lambda loss, metrics: (loss.detach(), metrics), ValueError, "no gradient"),
        (lambda loss, metrics: loss, ValueError, r"must return \(loss, metrics\)"),
        (lambda loss, metrics: (loss, {"mine": loss.repeat(2)}), ValueError, "metric 'mine'"),
        (lambda loss, metrics: (loss, {"steps": 1}), ValueError, "not 'steps'"),
        (changed_in_place, ValueError, "in its backward pass"),
    ],
)
@pytest.mark.slow
def test_a_faulty_loss_stops_the_run_by_name_and_the_checkpoint_stays(tmp_path, spoil, error, words):
    def faulty(batch, outputs):
        return spoil(*ppo_loss(batch, outputs)) if batch.done > 0.5 else ppo_loss(batch, outputs)

    with pytest.raises(error, match=f"the loss faulty.* ?{words}"):
        train(SMALL | {"out": tmp_path, "checkpoint_seconds": 0}, loss=faulty)
    assert RunFolder(tmp_path).checkpoints.newest().counters.steps == PolicyFile.load(tmp_path).origin["steps"] > 300


def test_hands_that_were_not_kept_and_losses_that_would_be_ignored_are_explained(tmp_path):
    with pytest.raises(ValueError, match="None without keep_hands"):
        train(SMALL | {"out": tmp_path}, Believer(), loss=belief_loss)
    for settings, options in (({"algo": "sb3"}, {}), ({}, {"learner": dict}), ({}, {"loss": "scaled"})):
        with pytest.raises(ValueError, match="loss"):
            train(SMALL | settings | {"out": tmp_path / "other"}, **{"loss": scaled} | options)
    assert not (tmp_path / "other").exists()


@pytest.mark.slow
def test_a_run_goes_on_with_its_own_loss_and_extras_alone(tmp_path):
    train(SMALL | {"out": tmp_path, "extra": {"a": [1, {"b": 0.5}]}}, callback=lambda _: False, loss=scaled)
    config = stored_config(tmp_path)
    for loss in (None, ppo_loss, lambda *given: scaled(*given)):
        with pytest.raises(ValueError, match=r"began with another loss \(scaled\)"):
            train(config, resume=True, loss=loss)
    with pytest.raises(ValueError, match="extra cannot change"):
        train(config.updated({"extra": {"a": [1, {"b": 0.6}]}}), resume=True, loss=scaled)
    assert not train(config, callback=lambda _: False, resume=True, loss=scaled).finished


class Averaging(nn.Module):
    def __init__(self, rate=0.1):
        super().__init__()
        self.rate = rate
        self.register_buffer("mean", torch.zeros(()))

    def forward(self, batch, outputs):
        loss, metrics = ppo_loss(batch, outputs)
        self.mean.lerp_(metrics["entropy"].detach(), self.rate)
        return loss + (metrics["entropy"] - self.mean.clone()).square(), metrics


@pytest.mark.slow
def test_a_loss_that_is_a_module_resumes_exactly(tmp_path):
    whole = train(SMALL | {"out": tmp_path / "whole"}, loss=Averaging())
    train(SMALL | {"out": tmp_path / "parts"}, callback=lambda _: False, loss=Averaging())
    assert weights_of(train(stored_config(tmp_path / "parts"), resume=True, loss=Averaging())) == weights_of(whole)


class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(8, 7)
        nn.init.zeros_(self.head.weight), nn.init.zeros_(self.head.bias)

    def forward(self, batch, outputs):
        loss, metrics = ppo_loss(batch, outputs)
        error = (self.head(batch.features) - batch.hands[:, 1]).square().mean()
        return loss + 100 * error, metrics | {"error": error}


@pytest.mark.parametrize(
    "architecture", ["mlp", *(pytest.param(each, marks=pytest.mark.slow) for each in ("gru", "symmetric"))]
)
@pytest.mark.slow
def test_a_head_in_the_loss_learns_with_bonnys_own_networks_and_resumes_exactly(tmp_path, architecture):
    settings = SMALL | {"architecture": architecture, "hidden": [8], "keep_hands": True, "steps": 2000}
    whole, plain = (
        train(settings | {"out": tmp_path / "whole"}, loss=(probe := Probe())),
        train(settings | {"out": tmp_path / "plain", "keep_hands": False}),
    )
    assert (probe.head.bias > 0).all() and weights_of(whole) != weights_of(plain)
    train(settings | {"out": tmp_path / "parts"}, callback=lambda _: False, loss=Probe())
    assert weights_of(train(stored_config(tmp_path / "parts"), resume=True, loss=Probe())) == weights_of(whole)


def test_updating_one_extra_keeps_the_others():
    assert Config(extra={"a": 1, "b": 2}).updated({"extra": {"a": 3}}).extra == {"a": 3, "b": 2}


@pytest.mark.slow
def test_curves_keep_losses_and_extras_apart(tmp_path):
    def weighted(batch, outputs):
        return scaled(batch, outputs, batch.config.extra.get("w", 3))

    methods = itertools.product([(None, {}), (weighted, {}), (weighted, {"w": 1}), (weighted, {"w": 2})], (0, 1))
    folders = [
        train(
            SMALL | {"seed": seed, "extra": extra, "label": loss and "mine", "out": tmp_path / f"{number}"}, loss=loss
        ).folder
        for number, ((loss, extra), seed) in enumerate(methods)
    ]
    found = labels(folders)
    assert found[0] == "the usual loss (2 runs)" and found[3].endswith("extra.w 2 (2 runs)") and len(found) == 4


@pytest.mark.parametrize("extra", [[1], {"a": None}, {"a": float("nan")}, {1: 2}, {"a": object()}], ids=range(5))
def test_extras_that_a_file_cannot_hold_are_refused(extra):
    with pytest.raises(ValueError, match="extra"):
        Config(extra=extra)


def test_extras_come_from_a_table_and_from_flags_which_win(bonny, tmp_path):
    (tmp_path / "mine.toml").write_text("keep_hands = true\n[Extra]\nweight = 1\nKept = 'a'\n")
    flags = [part for key, value in SMALL.items() if value for part in (f"--{key}", value)]
    flags += ["--config", "mine.toml", "--final-games", 0, "--eval-seconds", 0, "--out", "run"]
    own = ["--loss", f"{__name__}:loss_with_many_settings", "--network", f"{__name__}:Believer"]
    extras = ["weight=.5", "on=True", "sizes=[1, 2]", "word=plain", "rate=1e-3"]
    assert bonny("train", *flags, *own, *(f"--extra={each}" for each in extras))[0] == 0
    stored = tomllib.loads((tmp_path / "run" / "config.toml").read_text())["extra"]
    assert stored == {"weight": 0.5, "Kept": "a", "on": True, "sizes": [1, 2], "word": "plain", "rate": 0.001}
    assert bonny("train", "--resume", "--out", "run", *own)[0] == 0
    assert "another loss" in bonny("train", "--resume", "--out", "run", *own[2:])[2]
    for wrong in ("weight", "a=1,b=2"):
        assert "NAME=VALUE" in bonny("train", "--extra", wrong)[2]


class RandomProbe(Probe):
    def __init__(self):
        super().__init__()
        nn.init.normal_(self.head.weight)


@pytest.mark.slow
def test_a_loss_that_is_a_class_is_made_by_the_command_from_the_runs_seed(bonny, tmp_path):
    flags = ["--games", 16, "--steps", 1, "--hidden", 8, "--keep-hands", "--final-games", 0, "--eval-seconds", 0]
    for out in "ab":
        assert bonny("train", *flags, "--loss", f"{__name__}:RandomProbe", "--out", out)[0] == 0
    assert (tmp_path / "a/policy.safetensors").read_bytes() == (tmp_path / "b/policy.safetensors").read_bytes()
    assert '"error"' in (tmp_path / "a/metrics.jsonl").read_text()
    assert "making the loss builtins:range raised TypeError" in bonny("train", "--loss", "builtins:range")[2]
