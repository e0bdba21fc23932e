"""The vector code of a `program`'s steps, written in LLVM IR.

Most inputs of a layer are 0: those of an observation, and those that come from a ReLU. So a product adds up only the
weights of a row's other inputs. It does so for all rows before the next step, which keeps its weights in the cache.
"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial import Polynomial

from bonny_agents.kernels.program import GOES_ON, LANES, MOST_INPUTS, MOST_VECTORS
from bonny_env.compiler import WIDTH, Memory, traced

_INT, _FLOAT = ir.IntType(64), ir.FloatType()
#: From here on, tanh is 1 in float32.
_SATURATED = 9.0


def _tanh_fraction(depth: int = 14) -> tuple[list[float], list[float]]:
    """tanh(x) / x as a ratio of two polynomials in x², from Lambert's continued fraction 1 / (1 + x² / (3 + ...))."""
    above, below = Polynomial([2 * depth - 1]), Polynomial([1])
    for level in reversed(range(1, depth)):
        above, below = (2 * level - 1) * above + Polynomial([0, 1]) * below, above
    return (below.coef / above.coef[0]).tolist(), (above.coef / above.coef[0]).tolist()


class _Writer:
    """Writes the code of one step, for `rows` rows of values at an address."""

    def __init__(self, step: Memory, program: Memory, values: ir.Value, rows: ir.Value) -> None:
        self.builder = step.builder
        self.step = {name: _field(step, name) for name in step.dtype.names or ()}
        self._numbers = _field(program, "numbers")
        self._row_size = _field(program, "row_size")
        self._values = values
        self._rows = rows

    @contextlib.contextmanager
    def each_row(self) -> Iterator[tuple[ir.Value, ir.Value]]:
        """It gives the addresses of the row's first input and first output."""
        builder = self.builder
        with cgutils.for_range(builder, self._rows) as loop:
            row = builder.add(self._values, builder.mul(loop.index, self._row_size))
            yield builder.add(row, self.step["source"]), builder.add(row, self.step["target"])

    def number(self, name: str) -> ir.Value:
        """The address of the step's `weights`, `bias` or `floor`."""
        return self.builder.add(self._numbers, self.step[name])

    def start_of_sum(self, target: ir.Value) -> ir.Value:
        goes_on = self.builder.icmp_signed("==", self.step["bias"], _INT(GOES_ON))
        return self.builder.select(goes_on, target, self.number("bias"))

    def after(self, address: ir.Value, index: ir.Value, size: int) -> ir.Value:
        return self.builder.add(address, self.builder.mul(index, _INT(size)))

    def load(self, address: ir.Value, count: int) -> ir.Value:
        return self.builder.load(self.builder.inttoptr(address, ir.VectorType(_FLOAT, count).as_pointer()), align=4)

    def store(self, address: ir.Value, vector: ir.Value) -> None:
        self.builder.store(vector, self.builder.inttoptr(address, vector.type.as_pointer()), align=4)

    def at_least(self, vector: ir.Value, floor: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered("<", vector, floor), floor, vector)

    def multiply_add(self, first: ir.Value, second: ir.Value, addend: ir.Value) -> ir.Value:
        kind = ir.FunctionType(first.type, [first.type] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.fmuladd.v{first.type.count}f32")
        return self.builder.call(function, [first, second, addend])

    def vectors(self, address: ir.Value, count: int) -> Iterator[ir.Value]:
        return (self.load(self.after(address, _INT(index), WIDTH), LANES) for index in range(count))

    def product(self, vectors: int) -> None:
        builder = self.builder
        totals = [cgutils.alloca_once(builder, ir.VectorType(_FLOAT, LANES)) for _ in range(vectors)]
        remaining = cgutils.alloca_once(builder, _INT)
        among_inputs = builder.lshr(_INT(-1), builder.sub(_INT(MOST_INPUTS), self.step["inputs"]))
        with self.each_row() as (source, target):
            inputs = self.load(source, MOST_INPUTS)
            is_not_zero = builder.bitcast(builder.fcmp_unordered("!=", inputs, inputs.type(None)), _INT)
            builder.store(builder.and_(is_not_zero, among_inputs), remaining)
            for total, start in zip(totals, self.vectors(self.start_of_sum(target), vectors), strict=True):
                builder.store(start, total)

            with self._each_bit(remaining) as index:
                one = self.load(self.after(source, index, 4), 1)
                factor = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
                row_of_weights = self.after(self.number("weights"), index, WIDTH * vectors)
                for total, weights in zip(totals, self.vectors(row_of_weights, vectors), strict=True):
                    builder.store(self.multiply_add(factor, weights, builder.load(total)), total)

            for index, floor in enumerate(self.vectors(self.number("floor"), vectors)):
                self.store(self.after(target, _INT(index), WIDTH), self.at_least(builder.load(totals[index]), floor))

    def elementwise(self, is_tanh: bool) -> None:
        with self.each_row() as (source, target), cgutils.for_range(self.builder, self.step["vectors"]) as loop:
            places = source, self.start_of_sum(target), self.number("floor")
            term, start, floor = (self.load(self.after(each, loop.index, WIDTH), LANES) for each in places)
            total = self.builder.fadd(start, self._tanh(term) if is_tanh else term)
            self.store(self.after(target, loop.index, WIDTH), self.at_least(total, floor))

    @contextlib.contextmanager
    def _each_bit(self, variable: ir.Value) -> Iterator[ir.Value]:
        """A loop over the places of the ones in a number, from the lowest. It clears them."""
        builder = self.builder
        test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
        builder.branch(test)
        builder.position_at_end(test)
        bits = builder.load(variable)
        builder.cbranch(cgutils.is_not_null(builder, bits), body, after)
        builder.position_at_end(body)
        builder.store(builder.and_(bits, builder.sub(bits, _INT(1))), variable)
        yield builder.cttz(bits, cgutils.true_bit)
        builder.branch(test)
        builder.position_at_end(after)

    def _tanh(self, x: ir.Value) -> ir.Value:
        builder = self.builder
        for _ in range(2):  # from below, and with the sign turned from above
            x = builder.fneg(self.at_least(x, _constant(-_SATURATED)))
        above, below = (self._polynomial(builder.fmul(x, x), each) for each in _tanh_fraction())
        return builder.fdiv(builder.fmul(x, above), below)

    def _polynomial(self, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
        total = _constant(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = self.multiply_add(total, x, _constant(coefficient))
        return total


def _field(record: Memory, name: str) -> ir.Value:
    assert record.dtype.fields is not None
    return record.builder.load(record.pointer(record.dtype.fields[name][1], _INT))


def _constant(number: float) -> ir.Value:
    return ir.VectorType(_FLOAT, LANES)([_FLOAT(float(np.float32(number)))] * LANES)


@traced
def add_product(step: Memory, program: Memory, values: ir.Value, rows: ir.Value) -> None:
    """There is a loop for each number of vectors, so that their sums stay in registers."""
    writer = _Writer(step, program, values, rows)
    builder = writer.builder
    for vectors in range(1, MOST_VECTORS + 1):
        with builder.if_then(builder.icmp_signed("==", writer.step["vectors"], _INT(vectors))):
            writer.product(vectors)


@traced
def add_copy(step: Memory, program: Memory, values: ir.Value, rows: ir.Value) -> None:
    _Writer(step, program, values, rows).elementwise(is_tanh=False)


@traced
def add_tanh(step: Memory, program: Memory, values: ir.Value, rows: ir.Value) -> None:
    _Writer(step, program, values, rows).elementwise(is_tanh=True)
