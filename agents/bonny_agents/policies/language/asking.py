"""Calls a language model: on several threads, and again after a failure or an unreadable reply."""

import itertools
import threading
import warnings
from collections.abc import Callable
from multiprocessing.pool import ThreadPool

from bonny_agents.policies.language.prompts import Question
from bonny_env import PolicyError
from bonny_env.policy import DefaultName
from bonny_env.support import checks, counted, one_line

#: The pause after a failed call doubles from the first to the longest, in seconds.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
Complete = Callable[[str], str | None]


class Asker:
    """The arguments are those of `TextPolicy`."""

    def __init__(self, complete: Complete, retries: int, concurrency: int, patience: float, name: str | None) -> None:
        if not callable(complete):
            raise ValueError("complete must be a function from a prompt to a reply")
        self._complete = complete
        self.name = name or DefaultName(getattr(complete, "__name__", "text").strip("<>"))
        self.retries = checks.whole_number("retries", retries, 0, 100)
        self._concurrency = checks.whole_number("concurrency", concurrency, 1, 1024)
        self._patience = checks.number("patience", patience, 0, 86_400)

    def ask_all(self, questions: list[Question]) -> list[int | None]:
        """Internal: the index of each move that was chosen, or None where no reply could be read."""
        threads, given_up = min(self._concurrency, len(questions)), threading.Event()
        if threads <= 1:
            return [self._ask(each, given_up) for each in questions]

        def ask(row: int) -> tuple[int, int | None]:
            return row, self._ask(questions[row], given_up)

        with ThreadPool(threads) as pool:  # its threads are daemons, so Ctrl-C waits for no call
            try:
                picks = dict(pool.imap_unordered(ask, range(len(questions))))  # which raises at the first failure
            finally:
                given_up.set()
        return [picks[row] for row in range(len(questions))]

    def _ask(self, question: Question, given_up: threading.Event) -> int | None:
        prompt = question.prompt
        for _ in range(1 + self.retries):
            reply = self._call(prompt, given_up)
            if (pick := question.read(reply)) is not None:
                return pick
            prompt = question.prompt_after(reply)
        return None

    def _call(self, prompt: str, given_up: threading.Event) -> str:
        patience, pause = self._patience, FIRST_PAUSE
        for calls in itertools.count(1):
            if given_up.is_set():
                break
            try:
                reply = self._complete(prompt)
            except PolicyError:
                raise
            except Exception as error:
                cause = one_line(f"{type(error).__name__}: {error}")[:1000]
                asked_for = checks.number("retry_after", getattr(error, "retry_after", None) or 0, 0)
                if patience <= 0 or asked_for > patience:
                    failure = f"{counted(calls, 'call')} in a row failed, the last with {cause}"
                    if asked_for > patience:
                        failure += f". It asks for a pause of {asked_for:g} s, which needs more patience"
                    raise PolicyError(f"policy {self.name!r} could not be asked: {failure}") from error
                warnings.warn(f"a call of {self.name!r} failed, and is made again: {cause}", stacklevel=1)
                waited = min(max(pause, asked_for), patience)
                given_up.wait(waited)
                patience, pause = patience - waited, min(2 * pause, LONGEST_PAUSE)
                continue
            if not isinstance(reply, str | None):
                raise PolicyError(f"policy {self.name!r}: complete must return text, not {type(reply).__name__}")
            return reply or ""
        return ""  # another game's call has ended the match
