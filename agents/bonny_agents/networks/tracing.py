"""An array namespace that turns a forward pass into a `kernels.program`, so that no network is written twice.

A traced array is that of a batch with one row. It holds no numbers, but the place of each entry among the row's
values. So slicing, reshaping and joining cost nothing when the program runs.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from bonny_agents.kernels.program import COPY, GOES_ON, LANES, MOST_INPUTS, MOST_VECTORS, PRODUCT, STEP, TANH
from bonny_agents.networks.layers import relu_of_sum
from bonny_env.support import CACHE_LINE, Array, Floats, Ints

#: The weights of one step, which should fit into the first-level cache beside a few rows.
_MOST_WEIGHTS = 8192
_LINE = CACHE_LINE // 4


class Tape:
    """The steps so far. Here places are counted in floats."""

    def __init__(self) -> None:
        #: Each has the fields of `STEP`, but for `bias` whether it begins a sum, and for `floor` whether it ends one.
        self._steps: list[tuple[int, ...]] = []
        #: For each value.
        self._bias, self._floor = np.zeros((2, 0), np.float32)
        self._is_final = np.zeros(0, bool)
        self._matrices: list[Floats] = []
        self._weight_count = 0

    def inputs(self, shapes: Sequence[tuple[int, ...]]) -> list[Traced]:
        """Arrays with these shapes after their first axis. Their entries are the first values, in order."""
        sizes = [int(np.prod(shape)) for shape in shapes]
        places = self._new_values(sum(sizes))
        self._is_final[:] = True
        parts = np.split(places, np.cumsum(sizes)[:-1])
        return [Traced(self, part.reshape(1, *shape)) for part, shape in zip(parts, shapes, strict=True)]

    def product(self, rows: Ints, matrix: Floats) -> Ints:
        """Of (rows, inputs) values and an (inputs, outputs) matrix."""
        self._is_final[rows] = True
        outputs = np.array([self._new_values(matrix.shape[1]) for _ in rows])
        padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % LANES)))
        for first, last in _even_parts(0, padded.shape[1] // LANES, MOST_VECTORS):
            columns = padded[:, first * LANES : last * LANES]
            most = min(MOST_INPUTS, _MOST_WEIGHTS // columns.shape[1])
            for start, stop in (part for run in _runs(*rows) for part in _even_parts(*run, most)):
                weights = self._keep(columns[start:stop])
                begins, ends = start == 0, stop == len(matrix)
                self._steps += [
                    (PRODUCT, source[start], stop - start, target[first * LANES], last - first, weights, begins, ends)
                    for source, target in zip(rows, outputs, strict=True)
                ]
        return outputs

    def total(self, kind: int, terms: Sequence[Ints], bias: Floats | float = 0.0) -> Ints:
        """The sum of a bias and of these arrays of values, or of their tanh."""
        terms = np.broadcast_arrays(*terms, bias)[:-1]
        flat = [term.reshape(-1) for term in terms]
        parts = []
        for start, stop in _runs(*flat):
            parts.append(self._new_values(stop - start))
            vectors = -(-(stop - start) // LANES)
            for index, term in enumerate(flat):
                self._is_final[term] = True
                begins, ends = index == 0, index == len(flat) - 1
                self._steps.append((kind, term[start], stop - start, parts[-1][0], vectors, 0, begins, ends))
        outputs = np.concatenate(parts).reshape(terms[0].shape)
        self._bias[outputs] = bias
        return outputs

    def rectify(self, places: Ints, bias: Floats) -> Ints:
        """The ReLU of these values plus a bias. If no step has read them, the steps that write them do that too."""
        if self._is_final[places].any():
            places = self.total(COPY, [places])
        self._bias[places] += bias
        self._floor[places] = 0
        self._is_final[places] = True
        return places

    def finished(self) -> tuple[Array, Floats, int]:
        """A program's steps, its numbers, and the bytes of a row of values."""
        size = len(self._bias)
        no_floor = np.full(size, -np.inf, np.float32)
        numbers = np.concatenate([self._bias, self._floor, no_floor, *self._matrices])
        steps = np.array(self._steps, STEP)
        steps["weights"] = 4 * (3 * size + steps["weights"])
        steps["bias"] = np.where(steps["bias"], 4 * steps["target"], GOES_ON)
        steps["floor"] = 4 * np.where(steps["floor"], size + steps["target"], 2 * size)
        steps["source"] *= 4
        steps["target"] *= 4
        lines = (size + MOST_INPUTS) // _LINE | 1  # a product looks past its inputs, and odd rows share no cache sets
        return steps, numbers, lines * CACHE_LINE

    def _new_values(self, count: int) -> Ints:
        """They begin on a cache line, and the rest of their last one is left to be overwritten."""
        first, padded = len(self._bias), count + -count % _LINE
        self._bias = np.append(self._bias, np.zeros(padded, np.float32))
        self._floor = np.append(self._floor, np.full(padded, -np.inf, np.float32))
        self._is_final = np.append(self._is_final, np.zeros(padded, bool))
        return np.arange(first, first + count)

    def _keep(self, matrix: Floats) -> int:
        self._matrices.append(matrix.reshape(-1))
        self._weight_count += matrix.size
        return self._weight_count - matrix.size


def _runs(*rows: Ints) -> Iterator[tuple[int, int]]:
    """The starts and stops of the stretches in which the places of every row follow each other."""
    breaks = np.flatnonzero((np.diff(rows) != 1).any(axis=0)) + 1
    return itertools.pairwise([0, *breaks.tolist(), len(rows[0])])


def _even_parts(start: int, stop: int, most: int) -> Iterator[tuple[int, int]]:
    count = -(-(stop - start) // most)
    return itertools.pairwise(start + (stop - start) * part // count for part in range(count + 1))


class Traced:
    """It has the operations that the networks without a GRU use. Their other operands are NumPy arrays."""

    __array_ufunc__ = None

    def __init__(self, tape: Tape, places: Ints) -> None:
        self.tape = tape
        self.places = places
        self.shape, self.ndim = places.shape, places.ndim

    def at(self, places: Ints) -> Traced:
        return Traced(self.tape, places)

    def __array_namespace__(self) -> ModuleType:
        return sys.modules[__name__]

    def __getitem__(self, index: Any) -> Traced:
        return self.at(self.places[index])

    def __matmul__(self, matrix: Floats) -> Traced:
        return self.at(self.tape.product(self.places, matrix))

    def __add__(self, other: Traced | Floats) -> Traced:
        if isinstance(other, Traced):
            return self.at(self.tape.total(COPY, [self.places, other.places]))
        return self.at(self.tape.total(COPY, [self.places], other))

    def __sub__(self, other: Floats) -> Traced:
        return self + -other


@relu_of_sum.register
def _(x: Traced, bias: Floats) -> Traced:
    return x.at(x.tape.rectify(x.places, bias))


def tanh(x: Traced) -> Traced:
    return x.at(x.tape.total(TANH, [x.places]))


def reshape(x: Traced | Floats, shape: tuple[int, ...]) -> Traced | Floats:
    return x.at(x.places.reshape(shape)) if isinstance(x, Traced) else x.reshape(shape)


def concat(arrays: Sequence[Traced], axis: int) -> Traced:
    return arrays[0].at(np.concatenate([each.places for each in arrays], axis))


def take(x: Traced, indices: Ints, axis: int) -> Traced:
    return x.at(x.places.take(indices, axis))
