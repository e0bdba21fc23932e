"""Policies that the seating's kernel asks itself, without coming back to Python.

Such a policy's class has a method `compiled_form(with_rule_features)`, which gives a `CompiledPolicy`, or None to be
asked like any other. That must choose as the class's `compiled_method` does, which is its `act` or its `act_from`.
It gets what its seat sees, and never a record.
"""

from collections.abc import Callable
from types import MethodType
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
    #: Those of its network, if it has one. It then pays to ask it about many games at once, and on all threads.
    weights: int = 0


def chooser(settings: np.dtype[Any]) -> Callable[[Callable[..., None]], Callable[[], int]]:
    """Compiles a function of `Questions` and a record of this dtype."""
    return callback(numba.from_dtype(QUESTIONS), numba.from_dtype(settings))


def compiled_form_of(policy: object, with_rule_features: bool = False) -> CompiledPolicy | None:
    """None too if a subclass or an assignment has replaced the method that was compiled."""
    kind: Any = type(policy)  # since a wrapper may forward attributes
    if not IS_COMPILED or not hasattr(kind, "compiled_form"):
        return None
    method = getattr(policy, "act_from" if hasattr(policy, "act_from") else "act")
    is_compiled = method == MethodType(kind.compiled_method, policy)
    return kind.compiled_form(policy, with_rule_features) if is_compiled else None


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
