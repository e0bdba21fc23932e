"""Printing, such that names and other text from users stay text."""

import functools
import io
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bonny_env.errors import UnsavedWarning
from bonny_env.support import one_line, printable


def accept_any_text() -> None:
    """What the terminal's encoding lacks is printed as an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str) -> None:
    print(printable(text))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is text, and the others are figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(one_line(header)), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


class Warnings:
    """Within its `with`, each warning is one line, once. `unsaved` has those about side outputs."""

    def __init__(self) -> None:
        self.unsaved: list[str] = []
        self._note_once, self._usual = functools.cache(note), warnings.showwarning

    def __enter__(self) -> "Warnings":
        warnings.showwarning = self._show
        return self

    def __exit__(self, *_: object) -> None:
        warnings.showwarning = self._usual

    def _show(self, message: Warning | str, *_: object, **__: object) -> None:
        if isinstance(message, UnsavedWarning) and str(message) not in self.unsaved:
            self.unsaved.append(str(message))
        self._note_once(f"warning: {message}")


class Bar:
    """A progress bar with the time left. Where standard error is no terminal, a line at every tenth."""

    def __init__(self, label: str) -> None:
        columns = (progress.BarColumn(24), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), "left")
        self._bar = progress.Progress(
            label,
            *columns,
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("", total=1, start=False)
        self._label, self._tenths = label, 0

    def __enter__(self) -> "Bar":
        if self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.console.is_terminal:
            self._bar.stop()

    def counter(self, total: int) -> Callable[[int], None]:
        """A function to call with how many more of the total are done."""
        done = 0

        def count(more: int) -> None:
            nonlocal done
            done += more
            self.show(min(1, done / total))

        return count

    def show(self, done: float, detail: str = "") -> None:
        self._bar.start_task(self._task)
        self._bar.update(self._task, completed=done, description=one_line(detail))
        task = self._bar.tasks[0]
        if not self._bar.console.is_terminal and int(done * 10) > self._tenths and (task.elapsed or 0) > 1:
            self._tenths = int(done * 10)
            note(f"{self._label} {done:4.0%}, {task.time_remaining or 0:.0f} s left. {detail}")


@functools.cache
def announce_compiling() -> None:
    """Say so, once, if Numba has to compile."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                note("Compiling. This takes some seconds, the first time that each part is used.")

        def on_end(self, _: object) -> None:
            """Nothing to add."""

    event.register("numba:compile", Announcer())
