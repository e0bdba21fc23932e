"""The default number of threads respects the limits that the machine sets."""

import pytest
import torch

from bonny_env import BatchEnv
from bonny_env.support import threads
from bonny_train import train
from tests.train.test_runs import TINY, without


@pytest.fixture
def quota(monkeypatch):
    """Sets what joblib makes of the affinity and of a container's CPU quota."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads._within_quota.cache_clear()
    yield lambda cores: monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    threads._within_quota.cache_clear()


@pytest.mark.parametrize(("variable", "expected"), [("", 6), ("1", 1), ("3,2", 3), ("64", 6), ("0", 6), ("many", 6)])
def test_the_lower_of_the_quota_and_the_variable_holds(variable, expected, quota, monkeypatch):
    quota(6)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.available_cores() == BatchEnv(4)._batch.threads == expected


def test_a_run_keeps_to_the_variable(quota, monkeypatch, tmp_path):
    quota(6)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    seen = set()
    settings = without(TINY, "threads") | {"steps": 1, "out": tmp_path}
    train(settings, callback=lambda _: seen.update([torch.get_num_threads(), threads.available_cores()]))
    assert seen == {1}
