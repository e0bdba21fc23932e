"""Ctrl-C and SIGTERM end every command in the same way, so that it saves what it has."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def stopping_at_signals() -> Iterator[None]:
    usual_hook = sys.unraisablehook

    def raise_again(unraisable: Any) -> None:
        """Python drops an exception that strikes in a destructor or a C callback, as it can while Numba compiles."""
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            usual_hook(unraisable)

    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        undo.callback(setattr, sys, "unraisablehook", usual_hook)
        sys.unraisablehook = raise_again
        yield
