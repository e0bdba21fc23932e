"""Work on small blocks of memory, as a few vector instructions. Numba's own code would go byte by byte.

Each function here is plain Python, which is what runs without the compiler, and also has a form in LLVM IR.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from bonny_env.compiler.jit import INLINED, F, rule, wide
from bonny_env.support import CACHE_LINE, Array, Bits, Record

#: In bits.
WORD, BYTE = 64, 8
ROWS_AHEAD = 8


def lowered_as(generate: Callable[..., object], returns: Any = types.none) -> Callable[[F], F]:
    """Compile calls of a function of two arguments as `generate(builder, first, second)`.

    `returns` is a Numba type, or None for the type of the second argument's items.
    """

    @intrinsic
    def compiled(_: object, first: Any, second: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return generate(builder, *arguments) or context.get_dummy_value()

        return (second.dtype if returns is None else returns)(first, second), lower

    call: Any = compiled

    def register(function: F) -> F:
        overload(function, jit_options=INLINED, strict=False)(
            lambda first, second: lambda first, second: call(first, second)
        )
        return function

    return register


def vector_at(builder: ir.IRBuilder, array: Any, element: ir.Type, count: int) -> ir.Value:
    return builder.bitcast(array.data, ir.VectorType(element, count).as_pointer())


def _fill(builder: ir.IRBuilder, target: Any, source: Any) -> None:
    cgutils.raw_memcpy(builder, target.data, source.data, source.nitems, source.itemsize)


@lowered_as(_fill)
def fill(target: Array, source: Array) -> None:
    """Copy a contiguous array to the start of another of the same item size."""
    target.reshape(-1)[: source.size] = source.reshape(-1)


def _copy_record(builder: ir.IRBuilder, target: Any, source: Any) -> None:
    cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(source.type.pointee.count), 1)


@lowered_as(_copy_record)
def copy_record(target: Record, source: Record) -> None:
    for name in source.dtype.names:
        target[name] = source[name]


def _lay_over(builder: ir.IRBuilder, numbers: Any, marker: Any) -> ir.Value:
    return builder.bitcast(numbers.data, marker.data.type)


@lowered_as(_lay_over, None)
def laid_over(numbers: Array, marker: Array) -> Record:
    """The memory of a contiguous array, as one record of the marker's dtype."""
    return numbers.view(marker.dtype)[0]


@lowered_as(lambda builder, address, marker: builder.inttoptr(address, marker.data.type), None)
def record_at(address: int, marker: Array) -> Record:
    """The memory at an address, as one record of the marker's dtype."""
    return np.asarray((ctypes.c_uint8 * marker.itemsize).from_address(int(address))).view(marker.dtype)[0]


def _unpack(count: int, builder: ir.IRBuilder, flags: Any, bits: ir.Value) -> None:
    each = builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    spread = builder.zext(each, ir.VectorType(ir.IntType(8), count))
    builder.store(spread, vector_at(builder, flags, ir.IntType(8), count), align=1)


@lowered_as(functools.partial(_unpack, WORD))
def unpack_word(flags: Array, bits: Bits) -> None:
    """Write a 64-bit number as the first 64 of these one-byte flags, lowest bit first."""
    flags[:WORD] = [int(bits) >> bit & 1 for bit in range(WORD)]


@lowered_as(functools.partial(_unpack, BYTE))
def unpack_byte(flags: Array, bits: Bits) -> None:
    """The same for its lowest 8 bits."""
    flags[:BYTE] = [int(bits) >> bit & 1 for bit in range(BYTE)]


def _pack(count: int, builder: ir.IRBuilder, flags: Any, start: ir.Value) -> ir.Value:
    vector = ir.VectorType(ir.IntType(8), count)
    loaded = builder.load(builder.bitcast(builder.gep(flags.data, [start]), vector.as_pointer()), align=1)
    bits = builder.bitcast(builder.icmp_unsigned("!=", loaded, vector(None)), ir.IntType(count))
    return builder.zext(bits, ir.IntType(WORD))


@lowered_as(functools.partial(_pack, WORD), types.uint64)
def pack_word(flags: Array, start: int) -> Bits:
    """The 64 one-byte flags from `start` on, as one number."""
    return np.uint64(sum(1 << bit for bit in range(WORD) if flags[start + bit]))


@lowered_as(functools.partial(_pack, BYTE), types.uint64)
def pack_byte(flags: Array, start: int) -> Bits:
    """The same for 8 flags."""
    return np.uint64(sum(1 << bit for bit in range(BYTE) if flags[start + bit]))


@lowered_as(lambda builder, bits, among: builder.ctpop(builder.and_(bits, among)), types.int64)
def count_bits(bits: Bits, among: Bits) -> int:
    """How many ones two 64-bit numbers have in common."""
    return (int(bits) & int(among)).bit_count()


@rule
def lowest_bit(bits: Bits) -> int:
    """Of a uint64 that is not 0."""
    return count_bits(~bits, bits - np.uint64(1))


def prefetch_line(builder: ir.IRBuilder, address: ir.Value) -> None:
    int32 = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, int32(0), int32(2), int32(1)])  # data, into the second-level cache


def _prefetch(builder: ir.IRBuilder, array: Any, offset: ir.Value) -> None:
    prefetch_line(builder, builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset]))


@lowered_as(_prefetch)
def prefetch(array: Array, offset: int) -> None:
    """Begin to load the cache line this many bytes into an array. Beyond its end, that does no harm."""


@rule
def fetch_ahead(array: Array, row: int) -> None:
    """For a loop over rows: a later one is then on its way while this one is worked on."""
    size = array.strides[0]
    for line in range(0, size, CACHE_LINE):
        prefetch(array, (wide(row) + ROWS_AHEAD) * size + line)


def _poll(builder: ir.IRBuilder, counters: Any, index: ir.Value) -> ir.Value:
    if builder.module.triple.startswith("x86"):
        pause = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), []), "llvm.x86.sse2.pause"
        )
        builder.call(pause, [])
    return builder.load_atomic(builder.gep(counters.data, [index]), "monotonic", 8)


@lowered_as(_poll, types.int64)
def poll(counters: Array, index: int) -> int:
    """Read an int64 that another thread writes, after telling the processor that this is a wait."""
    return int(counters[index])


def _count_up(builder: ir.IRBuilder, counters: Any, index: ir.Value) -> None:
    builder.atomic_rmw("add", builder.gep(counters.data, [index]), ir.IntType(64)(1), "monotonic")


@lowered_as(_count_up)
def count_up(counters: Array, index: int) -> None:
    """Add 1 to an int64 that other threads add to as well."""
    counters[index] += 1
