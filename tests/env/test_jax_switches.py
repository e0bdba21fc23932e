"""The JAX env and its trainer work under the switches that JAX's users turn on."""

import functools

import pytest

from tests.table import python
from tests.train.test_selfplay_jax import SCRIPT

pytestmark = pytest.mark.slow

#: Each process has several on, since each compiles for most of a minute.
SWITCHES = {
    "eager": {"JAX_DISABLE_JIT": "1", "JAX_NUM_CPU_DEVICES": "2"},
    "strict": {
        "JAX_NUMPY_RANK_PROMOTION": "raise",
        "JAX_NUMPY_DTYPE_PROMOTION": "strict",
        "JAX_CHECK_TRACER_LEAKS": "1",
        "JAX_DEBUG_KEY_REUSE": "1",
        "JAX_LEGACY_PRNG_KEY": "error",
        "JAX_DEFAULT_PRNG_IMPL": "rbg",
        "JAX_DEFAULT_MATMUL_PRECISION": "bfloat16",
    },
    "wide": {"JAX_ENABLE_X64": "1", "JAX_DEBUG_NANS": "1", "JAX_DEBUG_INFS": "1"},
}


def printed(part, **switches):
    code = f"from tests.env import jax_switches; print(*jax_switches.PARTS[{part!r}]())"
    return python(code, JAX_PLATFORMS="cpu", **switches).split()


@functools.cache
def usual():
    return printed("everything")


@pytest.mark.parametrize("switches", SWITCHES)
def test_the_env_and_a_network_play_the_same_games(switches):
    assert printed("everything", **SWITCHES[switches]) == usual()


@pytest.mark.parametrize("axes", ["explicit", "auto"])
def test_on_a_mesh_they_play_the_same_games_and_a_step_needs_no_communication(axes):
    assert printed(axes, JAX_NUM_CPU_DEVICES="2") == [usual()[0], "[]"]


@pytest.mark.parametrize("switches", SWITCHES)
def test_the_trainer_learns_and_saves(switches, tmp_path):
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    flags = ["--games", 8, "--rollout", 4, "--minibatch", 32, "--steps", 1, "--hidden", 8, "--eval-games", 10]
    flags += ["--opponents", "champion-v0"]
    assert "100%" in python(code, SCRIPT, *flags, "--out", tmp_path, **SWITCHES[switches])
    assert (tmp_path / "policy.safetensors").exists()
