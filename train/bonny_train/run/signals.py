"""Ctrl-C, and a scheduler's SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Interruption:
    """Within its `with`, either signal raises `KeyboardInterrupt`. Off the main thread it does nothing."""

    def __init__(self) -> None:
        self.has_come = False
        self._is_deferred = False

    def __enter__(self) -> "Interruption":
        is_main = threading.current_thread() is threading.main_thread()
        self._usual = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM) if is_main
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """In here a signal only sets `has_come`, unless it is a second one."""
        self._is_deferred = True
        try:
            yield
        finally:
            self._is_deferred = False

    def _note(self, *_: object) -> None:
        is_first, self.has_come = not self.has_come, True
        if not (is_first and self._is_deferred):
            raise KeyboardInterrupt
