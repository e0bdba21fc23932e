"""Policies that the seating's kernel asks itself, without coming back to Python.

Such a policy's class has a method `compiled_form(with_rule_features)`, which gives a `CompiledPolicy`, or None to be
asked like any other. It must choose as its `act` or `act_from` does. It gets what its seat sees, and never a record.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import IS_COMPILED, callback
from bonny_env.encoding.layout import SIZE, record_type
from bonny_env.encoding.rule_features import RULES_SIZE
from bonny_env.support import CACHE_LINE, Array, Record

#: A compiled policy is asked about this many games at once, or fewer.
MOST_QUESTIONS = 64
#: Events that can pass between two choices of a seat. A round of five turns has about 60, and a seat
#: goes without a choice in its turn only if it busts at once with no card to play.
MAX_NEW_EVENTS = 2048

_LINE = CACHE_LINE // 4
#: What a compiled policy is asked, with a row for each game. It writes `actions`, and its states.
QUESTIONS = record_type(
    [
        ("observations", np.float32, (MOST_QUESTIONS, -(-(SIZE + RULES_SIZE) // _LINE) * _LINE)),  # then rule features
        ("masks", np.uint8, (MOST_QUESTIONS, NUM_ACTIONS)),
        ("actions", np.int64, (MOST_QUESTIONS,)),
        ("uniforms", np.float64, (MOST_QUESTIONS,)),  # for a policy that samples: from 0 to below 1
        ("states", np.int64, (MOST_QUESTIONS,)),  # for a policy with memory: the address of the seat's state,
        ("is_new", np.uint8, (MOST_QUESTIONS,)),  # whether that is yet to be initialised,
        ("first_event", np.int64, (MOST_QUESTIONS + 1,)),  # and where the seat's news begins among the events
        ("events", np.int8, (2 * MAX_NEW_EVENTS, 4)),  # as `bonny_env.history` describes them
        ("count", np.int64),
        ("scratch", np.int64),  # the address of the memory that the policy asked for
    ]
)
Questions: TypeAlias = Record


class CompiledPolicy(NamedTuple):
    #: Of a function made with `chooser`.
    address: int
    #: One record, which that function is handed.
    settings: Array
    #: Whatever must stay alive, since the settings have its address.
    owned: object = None
    #: It reads `uniforms`.
    samples: bool = False
    #: The bytes that it needs for its work.
    scratch: int = 0
    #: It takes far longer than a move of the game does, so it pays to ask it about many games, and on all threads.
    is_costly: bool = False


def chooser(settings: np.dtype[Any]) -> Callable[[Callable[..., None]], Callable[[], int]]:
    """Compiles a function of `Questions` and a record of this dtype."""
    return callback(numba.from_dtype(QUESTIONS), numba.from_dtype(settings))


def compiled_form_of(policy: object, with_rule_features: bool = False) -> CompiledPolicy | None:
    offer = getattr(type(policy), "compiled_form", None)  # of the class, since a wrapper may forward attributes
    return offer(policy, with_rule_features) if offer is not None and IS_COMPILED else None


def is_still(method: object, function: object) -> bool:
    """Whether a bound method is this function. If somebody has replaced `act`, the compiled form is no longer true."""
    return getattr(method, "__func__", None) is function


@intrinsic
def _call_chooser(_: Any, address: Any, questions: Any, settings: Any) -> Any:
    """`address` and `settings` are addresses."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        pointer = ir.IntType(8).as_pointer()
        function = builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), [pointer] * 2).as_pointer())
        builder.call(function, [builder.bitcast(values[1], pointer), builder.inttoptr(values[2], pointer)])
        return context.get_dummy_value()

    return numba.none(address, questions, settings), lower


call_chooser: Callable[[int, Questions, int], None] = cast(Any, _call_chooser)
