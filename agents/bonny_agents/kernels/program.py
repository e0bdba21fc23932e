"""A network as data: a list of steps, which one kernel runs for any architecture and any weights.

Each game has a row of *values*, which begins with the network's inputs. A step adds one term to some of the values,
for all rows. The terms of a sum are always added in the same order, so a row's result does not depend on its batch.
"""

from typing import TypeAlias

import numpy as np

from bonny_env.compiler import WIDTH
from bonny_env.encoding.layout import record_type
from bonny_env.support import Record

#: The floats in a vector register.
LANES = WIDTH // 4
#: A product reads at most this many inputs, and writes at most this many vectors, which stay in registers.
MOST_INPUTS, MOST_VECTORS = 64, 12

#: The term of a step: its inputs times a matrix, its inputs as they are, or their tanh.
PRODUCT, COPY, TANH = range(3)

#: Places are in bytes: among a row's values, or among the program's numbers.
STEP = record_type(
    [
        ("kind", np.int64),
        ("source", np.int64),  # the first input, among the values
        ("inputs", np.int64),
        ("target", np.int64),  # the first output, among the values
        ("vectors", np.int64),  # of outputs
        ("weights", np.int64),  # an (inputs, outputs) matrix, among the numbers
        ("bias", np.int64),  # what the sum begins with, among the numbers; -1 if it goes on from the outputs
        ("floor", np.int64),  # the least that each output may be, among the numbers; 0 there makes a ReLU
    ]
)
GOES_ON = -1

#: The steps and the numbers are given by their addresses.
PROGRAM = record_type(
    [
        ("steps", np.int64),
        ("step_count", np.int64),
        ("numbers", np.int64),
        ("inputs", np.int64),
        ("row_size", np.int64),  # in bytes
    ]
)
Program: TypeAlias = Record
