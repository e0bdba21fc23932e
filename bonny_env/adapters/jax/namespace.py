"""What the array rules need of JAX beyond `jax.numpy`: a loop, exact division, and 64-bit integers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bonny_env.array_rules import ops

HALF = 32


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Uint64:
    """Two uint32 arrays, with the operators that the hash takes. Shifts are by plain ints."""

    high: Any
    low: Any

    @classmethod
    def of(cls, number: Any) -> Uint64:
        """From an int, or from an unsigned array of up to 32 bits."""
        if isinstance(number, Uint64):
            return number
        if isinstance(number, int | np.integer):
            return cls(*map(np.uint32, divmod(int(number), 2**HALF)))
        return cls(np.uint32(0), number.astype(jnp.uint32))

    def astype(self, dtype: Any) -> Any:
        """To 32 bits or fewer."""
        return self.low.astype(dtype)

    def __add__(self, other: Any) -> Uint64:
        other = Uint64.of(other)
        low = jnp.add(self.low, other.low)
        return Uint64(jnp.add(self.high, other.high) + (low < other.low).astype(jnp.uint32), low)

    def __mul__(self, other: Any) -> Uint64:
        other = Uint64.of(other)
        crossed = jnp.multiply(self.high, other.low) + jnp.multiply(self.low, other.high)
        return Uint64(_high_product(self.low, other.low) + crossed, jnp.multiply(self.low, other.low))

    def __xor__(self, other: Uint64) -> Uint64:
        return Uint64(self.high ^ other.high, self.low ^ other.low)

    def __or__(self, other: Uint64) -> Uint64:
        return Uint64(self.high | other.high, self.low | other.low)

    def __rshift__(self, bits: int) -> Uint64:
        if bits >= HALF:
            return Uint64(np.uint32(0), self.high >> bits - HALF)
        return Uint64(self.high >> bits, self.low >> bits | self.high << HALF - bits)

    def __lshift__(self, bits: int) -> Uint64:
        if bits >= HALF:
            return Uint64(self.low << bits - HALF, np.uint32(0))
        return Uint64(self.high << bits | self.low >> HALF - bits, self.low << bits)


def _high_product(first: jax.Array, second: jax.Array) -> jax.Array:
    """The upper half of the product of two uint32s, from their 16-bit halves. `lax.mulhi` fails under `shard_map`."""
    (a, b), (c, d) = ((jnp.right_shift(each, 16), jnp.bitwise_and(each, 0xFFFF)) for each in (first, second))
    lower = a * d + (b * d >> 16)
    return a * c + (lower >> 16) + (b * c + (lower & 0xFFFF) >> 16)


def quotient(numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """The correctly rounded float32 quotient of whole numbers up to 256. A GPU's own division may miss the last bit."""
    exact: jax.Array = jax.lax.platform_dependent(numerator, denominator, cpu=jnp.divide, default=_long_division)
    return exact


def _long_division(numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """The leading 16 bits leave an exact remainder. The error in dividing that is too small to affect the rounding."""
    leading = jax.lax.reduce_precision(numerator / denominator, exponent_bits=8, mantissa_bits=15)
    return jnp.add(leading, (numerator - leading * denominator) / denominator)


def _repeat(_: object, goes_on: Callable[[Any], Any], body: Callable[[Any], Any], carried: Any) -> Any:
    """Under `shard_map`, no part of the carry may begin to differ by device midway, so each is tied to all at first."""
    tie = ops.any_of(leaf.astype(bool) for leaf in jax.tree.leaves(carried))
    return jax.lax.while_loop(goes_on, body, jax.tree.map(lambda leaf: jax.lax.select(tie, leaf, leaf), carried))


def _shared(number: Any) -> Any:
    """The same, by way of a square root, which XLA counts as too costly to copy into every kernel that needs it.

    On a CPU, XLA drops an `optimization_barrier` before it forms kernels. Any rounding here is far below the margin.
    """
    if number.dtype.itemsize > 2:
        return number
    floats = number.astype(jnp.float32)
    return jnp.sqrt((floats + 0.25) * (floats + 0.5)).astype(jnp.int32).astype(number.dtype)


for _kind in (jax.Array, jax.core.Tracer):
    ops.uint64.register(_kind, Uint64.of)
    ops.shared.register(_kind, _shared)
    ops.repeat.register(_kind, _repeat)
