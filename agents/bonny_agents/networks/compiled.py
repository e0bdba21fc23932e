"""A network's forward pass in compiled code. It is traced once for each shape of its inputs, as `jax.jit` would."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from bonny_agents.kernels.network_moves import write_outputs
from bonny_agents.kernels.program import PROGRAM
from bonny_agents.networks.tracing import Tape
from bonny_env.compiler import IS_COMPILED, run_rows
from bonny_env.seating import MOST_QUESTIONS
from bonny_env.support import CACHE_LINE, Floats, aligned, available_cores, plain

#: A second thread pays on this many weights times rows each.
_MIN_WORK = 2**22

Shapes = Sequence[tuple[int, ...]]


class TracedProgram:
    """The `kernels.program` of a function, for inputs with these shapes after their first axis."""

    def __init__(self, function: Callable[..., Any], shapes: Shapes) -> None:
        tape = Tape()
        returned = function(*tape.inputs(shapes))
        self._is_tuple = isinstance(returned, tuple)
        outputs = returned if self._is_tuple else [returned]
        #: The places of the outputs among a row's values, side by side. An output may be None.
        self.places = np.concatenate([each.places[0] for each in outputs if each is not None]).astype(np.uint32)
        stops = np.cumsum([0 if each is None else each.shape[1] for each in outputs]).tolist()
        self._columns = [slice(start, stop) for start, stop in itertools.pairwise([0, *stops])]
        self._steps, numbers, row_size = tape.finished()
        self.numbers = aligned(numbers.shape, np.float32)
        self.numbers[:] = numbers
        inputs = sum(map(math.prod, shapes))
        fields = self._steps.ctypes.data, len(self._steps), self.numbers.ctypes.data, inputs, row_size
        self.record = np.array([fields], PROGRAM)
        self.row_size = row_size
        self._min_rows = max(_MIN_WORK // len(numbers), 16)

    def __call__(self, inputs: Floats) -> Any:
        """From a row of inputs for each game, what the function returns."""
        rows = len(inputs)
        threads = min(available_cores(), rows // self._min_rows) if rows >= 2 * self._min_rows else 1
        rooms = np.empty((threads, min(rows, MOST_QUESTIONS) * self.row_size + CACHE_LINE), np.uint8)
        found = np.empty((rows, len(self.places)), np.float32)
        run_rows(write_outputs, rows, threads, self.record, inputs, self.places, found, rooms, min_rows=self._min_rows)
        outputs = tuple(found[:, columns] if columns.stop > columns.start else None for columns in self._columns)
        return outputs if self._is_tuple else outputs[0]


class CompiledNetwork:
    """It is called as the NumPy `Network` is, with float32 arrays and then any options by keyword."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self._programs: dict[tuple[Shapes, tuple[tuple[str, Hashable], ...]], TracedProgram] = {}

    def __call__(self, *arrays: Floats, **options: Hashable) -> Any:
        if not IS_COMPILED:
            return self.network(*arrays, **options)
        program = self.program(*(array.shape[1:] for array in arrays), **options)
        if len(arrays) > 1:
            return program(np.hstack([each.reshape(len(each), math.prod(each.shape[1:])) for each in arrays]))
        return program(plain(arrays[0], np.float32))

    def program(self, *shapes: tuple[int, ...], **options: Hashable) -> TracedProgram:
        key = shapes, tuple(options.items())
        if key not in self._programs:
            self._programs.setdefault(key, TracedProgram(functools.partial(self.network, **options), shapes))
        return self._programs[key]

    def take_weights(self, network: Any) -> None:
        """Those of another network with the same layers. Whoever holds one of the programs gets them too."""
        self.network = network
        for (shapes, options), program in self._programs.items():
            program.numbers[:] = TracedProgram(functools.partial(network, **dict(options)), shapes).numbers

    def __reduce__(self) -> tuple[object, ...]:
        """The programs hold addresses."""
        return CompiledNetwork, (self.network,)
