"""Lets each device play its own part of a sharded batch, without a word to the others.

A loop under `vmap` goes on while any game does. Left to itself, the compiler would ask all devices about that.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.custom_partitioning import custom_partitioning


def on_own_device(function: Callable[..., object], axes: int = 0) -> Callable[..., Any]:
    """The same function of one game, or with `axes` of arguments that all have this many leading axes of games."""

    @jax.custom_batching.custom_vmap
    def batched(*arguments: Any) -> Any:
        return _by_shard(function, axes, arguments) if axes else function(*arguments)

    @batched.def_vmap
    def with_a_further_axis(count: int, is_batched: Any, *arguments: Any) -> tuple[Any, Any]:
        outputs = on_own_device(jax.vmap(function), axes + 1)(*with_batch_axis(count, is_batched, arguments))
        return outputs, jax.tree.map(lambda _: True, outputs)

    return batched


def with_batch_axis(count: int, is_batched: Any, arguments: tuple[object, ...]) -> list[Any]:
    """What a rule for `vmap` is given, with a leading axis on every leaf."""

    def broadcast(leaf: jax.Array, has_axis: bool) -> jax.Array:
        return leaf if has_axis else jnp.broadcast_to(leaf, (count, *leaf.shape))

    return jax.tree.map(broadcast, list(arguments), list(is_batched))  # type: ignore[no-any-return]


def _by_shard(function: Callable[..., object], axes: int, arguments: tuple[object, ...]) -> Any:
    """Explicit axes of a mesh are part of an array's type. Of any others, only the compiler knows."""
    if jax.sharding.get_abstract_mesh().manual_axes:  # within `shard_map` or `pmap`, each device is on its own
        return function(*arguments)
    shardings = [jax.typeof(leaf).sharding for leaf in jax.tree.leaves(arguments)]
    names = [next((each.spec[axis] for each in shardings if each.spec[axis]), None) for axis in range(axes)]
    if mesh := next((each.mesh for each in shardings if each.mesh.explicit_axes), None):
        games = jax.P(*names)
        arguments = jax.reshard(arguments, jax.NamedSharding(mesh, games))
        return jax.shard_map(function, mesh=mesh, in_specs=games, out_specs=games)(*arguments)
    switches = jax.config.values
    if jax.device_count() == 1 or switches["jax_disable_jit"] or not switches.get("jax_use_shardy_partitioner", True):
        return function(*arguments)
    partitioned = custom_partitioning(lambda given: jax.jit(function)(*given))
    partitioned.def_partition(functools.partial(_partition, function), sharding_rule=functools.partial(_rule, axes))
    return partitioned(arguments)


def _partition(function: Callable[..., object], mesh: Any, arguments: Any, outputs: Any) -> tuple[object, ...]:
    output_shardings, argument_shardings = jax.tree.map(lambda leaf: leaf.sharding, (outputs, arguments))
    return mesh, lambda given: function(*given), output_shardings, argument_shardings


def _rule(axes: int, _mesh: object, arguments: Any, outputs: Any) -> tuple[str, dict[str, object]]:
    """As for `einsum`: all arrays share their leading axes, and no other axis may be split."""
    numbers, inner = itertools.count(), []

    def subscripts(array: Any) -> str:
        own = [f"own{next(numbers)}" for _ in array.shape[axes:]]
        inner.extend(own)
        return " ".join([*(f"games{axis}" for axis in range(axes)), *own])

    rule = " -> ".join(", ".join(map(subscripts, side)) for side in (arguments, outputs))
    return rule, {"need_replication_factors": tuple(inner)}
