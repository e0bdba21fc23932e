"""The `bonny` command. Results go to standard output, and all else to standard error."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from bonny_app import terminal
from bonny_app.commands import arena, benchmark, dataset, studies, table, training
from bonny_env import MissingExtraError, __version__
from bonny_env.support import files

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    training.train,
    training.curves,
    arena.arena,
    benchmark.benchmark,
    benchmark.gaps,
    studies.compare,
    studies.crossplay,
    studies.rate,
    studies.review,
    training.exploit,
    dataset.dataset,
    table.play,
    table.serve,
    table.replay,
    table.advise,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def bonny(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Train, rate and play agents for Anne Bonny's Malediction."""
    if version or context.invoked_subcommand is None:
        print(f"bonny-env {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str] | None = None) -> NoReturn:
    sys.path.append(str(Path.cwd()))  # so that "module:attribute" finds a file in this folder
    terminal.accept_any_text()
    with terminal.Warnings() as warned, stopping_at_signals():
        status = _run(arguments)
    for message in warned.unsaved:  # after the result
        terminal.note(f"error: {message}")
    sys.exit(status or (2 if warned.unsaved else 0))


def _run(arguments: list[str] | None) -> int:
    try:
        return int(app(arguments, prog_name="bonny", standalone_mode=False) or 0)
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        return 141
    except Exception as error:
        is_usage = hasattr(error, "format_message")
        if not (
            is_usage or isinstance(error, ValueError | OSError | MissingExtraError | FloatingPointError | OverflowError)
        ):
            raise
        terminal.note("error: " + " ".join(_in_words(error).split()))
        return 2


def _in_words(error: Exception) -> str:
    return files.in_words(error) if isinstance(error, OSError) else getattr(error, "format_message", error.__str__)()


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
