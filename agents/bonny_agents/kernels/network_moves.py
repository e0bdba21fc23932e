"""Runs a network's `program`: for its outputs, and in the seating for its moves."""

from typing import Any

import numpy as np

from bonny_agents.kernels.program import COPY, PRODUCT, PROGRAM, STEP, Program
from bonny_agents.kernels.sampling import likeliest_in, sampled_in
from bonny_agents.kernels.vector_steps import add_copy, add_product, add_tanh
from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import fill, kernel, record_at, rows_from, rule, thread_of, wide
from bonny_env.encoding.layout import record_type
from bonny_env.seating import MOST_QUESTIONS, Questions, chooser
from bonny_env.support import CACHE_LINE, Array, Record

#: `logits` has the place of each action's logit among a row's values.
SETTINGS = record_type([("program", PROGRAM), ("logits", np.uint32, (NUM_ACTIONS,)), ("temperature", np.float64)])

_STEP, _STEP_SIZE = np.zeros(0, STEP), STEP.itemsize
#: A row has as many values as its program says. This only gives them a type.
_ROW = np.zeros(0, record_type([("values", np.float32, (2**28,))]))


@rule
def row_at(program: Program, scratch: int, row: int) -> Record:
    return record_at(scratch + row * program.row_size, _ROW)


@rule
def run(program: Program, inputs: Array, count: int, scratch: int) -> None:
    """Compute the values of the first `count` rows, at most `MOST_QUESTIONS`, at the address `scratch`."""
    for row in range(count):
        fill(row_at(program, scratch, row).values, inputs[row, : program.inputs])
    for index in range(program.step_count):
        step = record_at(program.steps + index * _STEP_SIZE, _STEP)
        if step.kind == PRODUCT:
            add_product(step, program, scratch, count)
        elif step.kind == COPY:
            add_copy(step, program, scratch, count)
        else:
            add_tanh(step, program, scratch, count)


@kernel
def write_outputs(
    programs: Array, inputs: Array, places: Array, outputs: Array, rooms: Array, start: int, stop: int
) -> None:
    """`places` are those of the outputs among a row's values. `rooms` has a row of bytes for each thread."""
    room = wide(rooms[thread_of(start, len(inputs), len(rooms))].ctypes.data)
    program, scratch = programs[0], room + -room % CACHE_LINE
    for first in range(start, stop, MOST_QUESTIONS):
        count = min(MOST_QUESTIONS, stop - first)
        run(program, inputs[first:], count, scratch)
        for row in range(count):
            values, into = row_at(program, scratch, row).values, outputs[first + row]
            for index in rows_from(0, len(places)):
                into[index] = values[places[index]]


@chooser(SETTINGS)
def network_chooser(asked: Questions, settings: Record) -> None:
    temperature: Any = np.float32(settings.temperature)
    run(settings.program, asked.observations, asked.count, asked.scratch)
    for row in range(asked.count):
        values = row_at(settings.program, asked.scratch, row).values
        logits = values[:NUM_ACTIONS]  # the inputs are no longer needed
        for action in rows_from(0, NUM_ACTIONS):
            logits[action] = values[settings.logits[action]]
        if temperature > 0:
            asked.actions[row] = sampled_in(logits, asked.masks[row], asked.uniforms[row], temperature)[0]
        else:
            asked.actions[row] = likeliest_in(logits, asked.masks[row])
