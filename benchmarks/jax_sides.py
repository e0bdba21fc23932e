"""Envs in Pgx's convention as sides to time: under jit and vmap, with autoreset and a random legal action."""

import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from pgx.experimental import auto_reset
from timing import Side, rates

#: For both sides. Without this, a GPU waits for the host at each round of a loop.
LOOPS_ON_DEVICE = {"xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,WHILE,CONDITIONAL"}
#: An env's `init`, and its `step` with autoreset.
Functions = tuple[Callable[..., Any], Callable[..., Any]]


def pgx_functions(name: str) -> Functions:
    env = pgx.make(name)
    return env.init, auto_reset(env.step, env.init)


def by_counting(masks: Any, key: Any) -> Any:
    """One random number for each game. Both samplers are quicker than Pgx's own `act_randomly`."""
    passed = masks.cumsum(axis=1)
    return (passed > jax.random.uniform(key, (len(masks), 1)) * passed[:, -1:]).argmax(axis=1)


def by_hashing(masks: Any, key: Any) -> Any:
    """The legal action whose hash is largest. Its id rides in the hash's lowest byte."""
    ids = np.arange(masks.shape[1], dtype=np.uint32)
    hashes = (jax.random.bits(key, (len(masks), 1)) ^ ids * np.uint32(0x9E3779B9)) * np.uint32(0x85EBCA6B)
    hashes = (hashes ^ hashes >> 15) * np.uint32(0xC2B2AE35)
    return (jnp.where(masks, hashes >> 8 << 8 | 256 | ids, 0).max(axis=1) & 255).astype(jnp.int32)


def compiled_side(functions: Functions, games: int, steps: int, sample: Callable[..., Any]) -> tuple[Side, float]:
    """With `steps` above 1, that many run in one compiled loop. Also gives the seconds spent compiling."""
    init, advance = map(jax.vmap, functions)

    def one(_: Any, carried: Any) -> Any:
        state, key = carried
        key, choice, luck = jax.random.split(key, 3)
        return advance(state, sample(state.legal_action_mask, choice), jax.random.split(luck, games)), key

    def step() -> int:
        nonlocal carried
        carried = jax.block_until_ready(run(carried))
        return games * steps

    started = time.perf_counter()
    carried = jax.jit(init)(jax.random.split(jax.random.key(0), games)), jax.random.key(1)
    loop = functools.partial(one, 0) if steps == 1 else functools.partial(jax.lax.fori_loop, 0, steps, one)
    run = jax.jit(loop, donate_argnums=0, compiler_options=LOOPS_ON_DEVICE)
    step()
    return step, time.perf_counter() - started


def pgx_side(name: str, games: int, loops: tuple[int, ...] = (1, 8)) -> Side:
    """The quickest of the ways to run it."""
    functions = pgx_functions(name)
    samplers = (by_counting, by_hashing) if pgx.make(name).num_actions <= 256 else (by_counting,)
    ways = {(steps, each): compiled_side(functions, games, steps, each)[0] for steps in loops for each in samplers}
    tried = rates(ways, seconds=0.1, rounds=3)
    return ways[max(tried, key=tried.__getitem__)]
