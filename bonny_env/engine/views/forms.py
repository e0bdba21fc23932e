"""The forms that an observation can take. A form is a layout and an encoder, and touches no rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from bonny_env.compiler import INLINED, laid_over
from bonny_env.encoding.layout import COMPACT, SIZE, VIEW
from bonny_env.engine.record.state import State
from bonny_env.engine.views.compact import COMPACT_HIGH, encode_compact
from bonny_env.engine.views.floats import encode_floats
from bonny_env.support import Array


class Form(NamedTuple):
    name: str
    #: No records, of the layout's dtype. A kernel that is given this is compiled for the form.
    marker: Array
    encoder: Callable[[State, int, Any], None]
    #: The highest value of each number, which gives their count and their dtype too. The lowest is 0.
    high: Array

    def empty(self, count: int) -> Array:
        return np.empty((count, len(self.high)), self.high.dtype)

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


FLOATS = Form("float", np.zeros(0, VIEW), encode_floats, np.ones(SIZE, np.float32))
FORMS = {form.name: form for form in [FLOATS, Form("compact", np.zeros(0, COMPACT), encode_compact, COMPACT_HIGH)]}


def _named(name: str) -> Form:
    return FORMS[name]


def write_view(game: State, observer: int, numbers: Array, marker: Array) -> None:
    """A rule that fills one row of `Form.empty`."""
    (form,) = (each for each in FORMS.values() if each.marker.dtype == marker.dtype)
    form.encoder(game, observer, laid_over(numbers, marker))


@overload(write_view, jit_options=INLINED, strict=False)
def _compile_write_view(game: Any, observer: Any, numbers: Any, marker: Any) -> Any:
    (encoder,) = (each.encoder for each in FORMS.values() if numba.from_dtype(each.marker.dtype) == marker.dtype)
    return lambda game, observer, numbers, marker: encoder(game, observer, laid_over(numbers, marker))
