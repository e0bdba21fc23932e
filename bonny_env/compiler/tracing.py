"""Lets kernels call code that is written on `Lanes`, and moves lanes to and from memory."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from bonny_env.compiler.intrinsics import prefetch_line
from bonny_env.compiler.lanes import WIDTH, Lanes, vector_type, where
from bonny_env.support import CACHE_LINE

#: Vectors are transposed in squares of this many bytes a side, which every processor can shuffle quickly.
PIECE = 16


class Memory(NamedTuple):
    """A record, or the start of a contiguous array, in the function that `builder` is writing."""

    builder: ir.IRBuilder
    start: ir.Value
    dtype: np.dtype[Any]

    def after(self, index: ir.Value, size: int) -> "Memory":
        """So many times `size` bytes further on. The index is an LLVM integer."""
        return self._replace(start=self.builder.gep(self.start, [self.builder.mul(index, index.type(size))]))

    def pointer(self, offset: int, kind: ir.Type) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(self.start, [cgutils.intp_t(offset)]), kind.as_pointer())

    def load(self, offset: int, dtype: np.typing.DTypeLike, count: int) -> Lanes:
        return Lanes(self.builder, self.builder.load(self.pointer(offset, vector_type(dtype, count)), align=1))

    def prefetch(self, offset: int, size: int) -> None:
        for line in range(offset, offset + size, CACHE_LINE):
            prefetch_line(self.builder, self.pointer(line, ir.IntType(8)))

    def store(self, offset: int, lanes: Lanes) -> None:
        value = (lanes.astype(np.uint8) if lanes.dtype == bool else lanes).value
        self.builder.store(value, self.pointer(offset, value.type), align=1)


def traced(function: Callable[..., Lanes | None]) -> Callable[..., Any]:
    """A function that kernels can call, and that runs only while they are compiled.

    It gets each record and array as `Memory`, of which no two may overlap, and each integer as an LLVM one. If it
    returns a mask, the kernel gets that as a uint64 with a bit for each lane.
    """

    def typed(_: object, *kinds: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
            pairs = zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
            given = [_passed(context, builder, kind, value) for kind, value in pairs]
            return builder.call(_written(function, builder.module, kinds, given), given)

        return types.uint64(types.StarArgTuple.from_types(kinds)), lower

    typed.__name__, typed.__qualname__ = function.__name__, function.__qualname__
    return intrinsic(typed)


def _passed(context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> ir.Value:
    """An integer as it is, and a record or an array as its address."""
    if isinstance(kind, types.Integer):
        return value
    address = context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
    return builder.bitcast(address, cgutils.voidptr_t)


def _written(function: Callable[..., Lanes | None], module: ir.Module, kinds: Any, given: list[Any]) -> Any:
    """As an LLVM function of its own. Inside a kernel's loops, so much code would be slow to compile."""
    result = ir.IntType(64)
    signature = ir.FunctionType(result, [value.type for value in given])
    written = ir.Function(module, signature, module.get_unique_name(function.__name__))
    written.linkage = "internal"
    written.attributes.add("noinline")
    builder, arguments = ir.IRBuilder(written.append_basic_block()), []
    for kind, argument in zip(kinds, written.args, strict=True):
        if not isinstance(kind, types.Integer):
            argument.add_attribute("noalias")
            argument = Memory(builder, argument, as_dtype(kind.dtype if isinstance(kind, types.Array) else kind))
        arguments.append(argument)
    mask = function(*arguments)
    builder.ret(result(0) if mask is None else builder.zext(mask.as_bits(), result))
    return written


@contextlib.contextmanager
def each_lane(groups: Sequence[Sequence[Lanes]], count: ir.Value) -> Iterator[tuple[Any, list[Lanes]]]:
    """Write a loop over the first `count` lanes of byte vectors, which come in groups of `PIECE`.

    It gives the lane's index, and for each group one short vector with that lane's bytes.
    """
    builder, size = groups[0][0].builder, PIECE * WIDTH
    room = cgutils.alloca_once(builder, vector_type(np.uint8, WIDTH), size=len(groups) * PIECE)
    staged = Memory(builder, builder.bitcast(room, cgutils.voidptr_t), np.dtype(np.uint8))
    for group, vectors in enumerate(groups):
        for row, vector in enumerate(_transposed(vectors)):
            staged.store(group * size + row * WIDTH, vector)
    with cgutils.for_range(builder, count) as loop:
        row, square = builder.urem(loop.index, count.type(PIECE)), builder.udiv(loop.index, count.type(PIECE))
        own = staged.after(row, WIDTH).after(square, PIECE)
        yield loop.index, [own.load(group * size, np.uint8, PIECE) for group in range(len(groups))]


def store_rows(columns: Sequence[Lanes | None], rows: Memory, count: ir.Value) -> None:
    """Write the first `count` lanes of at least `PIECE` byte vectors, each as a row. None leaves a column alone."""
    filler = next(column for column in columns if column is not None)
    starts = (min(start, len(columns) - PIECE) for start in range(0, len(columns), PIECE))
    given = {start: [column is not None for column in columns[start : start + PIECE]] for start in starts}
    given = {start: flags for start, flags in given.items() if any(flags)}
    filled = [filler if column is None else column for column in columns]
    with each_lane([filled[start : start + PIECE] for start in given], count) as (lane, pieces):
        row = rows.after(lane, len(columns))
        for (start, flags), piece in zip(given.items(), pieces, strict=True):
            is_given = Lanes(rows.builder, vector_type(bool, PIECE)(flags))
            row.store(start, where(is_given, piece, row.load(start, np.uint8, PIECE)))


def _transposed(vectors: Sequence[Lanes]) -> list[Lanes]:
    """Each square on its own. A round of interleaving moves one bit of a byte's row number into its column number."""
    builder, values, half = vectors[0].builder, [each.value for each in vectors], PIECE // 2
    for _ in range(half.bit_length()):
        pairs = zip(values[:half], values[half:], strict=True)
        values = [builder.shuffle_vector(*pair, _interleaving(start)) for pair in pairs for start in (0, half)]
    return [Lanes(builder, value) for value in values]


@functools.cache
def _interleaving(start: int) -> ir.Value:
    """Takes bytes from two vectors in turn, from this one on in each square."""
    order = [
        square + start + byte // 2 + byte % 2 * WIDTH for square in range(0, WIDTH, PIECE) for byte in range(PIECE)
    ]
    return vector_type(np.uint32, WIDTH)(order)
