"""Encodes the counts of all kinds of card at once, with vector instructions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from bonny_env.compiler.intrinsics import lowered_as, vector_at
from bonny_env.components import NUM_CARDS
from bonny_env.encoding.layout import CARDS_HALF


def _per_card(formula: Callable[[Any, Any, Callable[[float], Any]], Any]) -> Callable[..., None]:
    def generate(builder: Any, target: Any, counts: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), NUM_CARDS)
        loaded = builder.uitofp(builder.load(vector_at(builder, counts, ir.IntType(8), NUM_CARDS), align=1), floats)
        result = formula(builder, loaded, lambda number: floats([ir.FloatType()(number)] * NUM_CARDS))
        builder.store(result, vector_at(builder, target, ir.FloatType(), NUM_CARDS), align=4)

    return generate


@lowered_as(_per_card(lambda builder, n, constant: builder.fdiv(n, builder.fadd(n, constant(CARDS_HALF)))))
def write_counts(target: Any, counts: Any) -> None:
    """Each card's count n as n / (n + `CARDS_HALF`)."""
    target[:] = counts / (counts + np.float32(CARDS_HALF))


@lowered_as(
    _per_card(lambda builder, n, constant: builder.select(builder.fcmp_ordered("<", n, constant(1)), n, constant(1)))
)
def write_any(target: Any, counts: Any) -> None:
    """Whether each card's count is above 0."""
    target[:] = counts > 0
