"""Training on an NVIDIA GPU. Without one, these are skipped, and `test_devices.py` covers the same code."""

import pytest
import torch

from bonny_agents import match
from bonny_train import Config, exploit, load_module, stored_config, train
from tests.train.test_learning import QUICK
from tests.train.test_own_recurrent import SERIES, Fused, Mine, made

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")]

ON_CUDA = QUICK | {"device": "cuda", "steps": 200_000, "rules": {"num_players": 3}, "eval_against": ["random"]}
STRANGERS = {"series": 2, "opponents": ["train-strangers-v1", "past"]}
METHODS = {
    "mlp": {},
    "symmetric": {"architecture": "symmetric", "learn_share": 0.5},
    "gru": {"architecture": "gru", "series_discount": 0.5} | STRANGERS,
    "counting": {"architecture": "counting"},
    "relational": {"architecture": "relational", "habit_weight": 0.3} | STRANGERS,
    "varied": {"vary": {"num_players": [2, 3], "target_coins": [15, 20]}},
    "value heads": {"opponents": ["champion", "greedy"], "opponent_values": True},
}


def first_half(progress):
    return progress.done < 0.5


@pytest.mark.parametrize("method", METHODS)
def test_a_run_learns_and_resumes(method, tmp_path):
    assert not train(ON_CUDA | METHODS[method] | {"out": tmp_path}, callback=first_half).finished
    run = train(stored_config(tmp_path), resume=True)
    assert run.finished and run.results["random-v0"].win_rate > 0.7


@pytest.mark.parametrize("first, then", [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_resumes_on_another_device(first, then, tmp_path):
    train(ON_CUDA | {"device": first, "out": tmp_path}, callback=first_half)
    run = train(stored_config(tmp_path).updated({"device": then}), resume=True)
    assert run.results["random-v0"].win_rate > 0.8


@pytest.mark.parametrize("kind", [Mine, Fused])
def test_a_recurrent_module_of_the_users_plays_alike_on_both_devices(kind, tmp_path):
    run = train(SERIES | {"device": "cuda", "steps": 5000, "opponents": ["past"], "out": tmp_path}, made(kind))
    assert next(run.policy.network.parameters()).is_cuda
    on_gpu, on_cpu = (
        match(each, "greedy", games=300, series=3) for each in (run.policy, load_module(tmp_path, kind()))
    )
    assert on_gpu.win_rate == pytest.approx(on_cpu.win_rate, abs=0.02)


def test_a_judge_learns(tmp_path):
    settings = {"algo": "judge", "device": "cuda", "steps": 100_000, "opponents": ["heuristic"], "eval_against": []}
    assert train(settings | {"out": tmp_path}).finished


def test_a_response_beats_the_policy_that_it_answers(tmp_path):
    assert exploit("random", Config(device="cuda", steps=200_000, out=str(tmp_path)), games=1000).gain > 0.3
