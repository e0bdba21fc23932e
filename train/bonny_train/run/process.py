"""What a run borrows from its process, and gives back: Ctrl-C and the thread pools."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import torch
from threadpoolctl import threadpool_limits

from bonny_env.support.threads import available_cores


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C, or a scheduler's SIGTERM, sets the event, so the update in hand can end. A second one acts at once."""
    asked = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def note(*_: object) -> None:
        asked.set()
        restore()

    for number in numbers:
        signal.signal(number, note)
    try:
        yield asked
    finally:
        restore()


@contextlib.contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Give the cores to Torch. NumPy's BLAS gets one thread, since its idle ones would spin on the same cores."""
    usual = torch.get_num_threads()
    torch.set_num_threads(threads or available_cores())
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(usual)
