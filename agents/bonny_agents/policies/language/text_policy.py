"""A language model, or any function from a prompt to an answer, as a policy."""

import functools
import itertools
import threading
import warnings
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

import numpy as np

from bonny_agents.policies.language.answers import read_answer, what_is_wrong
from bonny_env import Game, PolicyError, Rules, history
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_masks, as_observations
from bonny_env.render import teaching, text
from bonny_env.rules import as_rules
from bonny_env.support import Events, Floats, Ints, Mask, checks, counted, one_line

#: The pause after a failed call doubles from the first to the longest, in seconds.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0


class Situation(NamedTuple):
    """What a prompt is made from. The seat that is asked is player_0."""

    #: The rules in force.
    rules: str
    #: The last events that the seat has seen, a line each.
    history: list[str]
    #: The table as it sees it.
    view: str
    #: Its legal moves in words, and what each costs or pays. They are numbered from 1.
    moves: list[str]
    effects: list[str]


def default_prompt(situation: Situation) -> str:
    moves = zip(situation.moves, situation.effects, strict=True)
    parts = [
        "You are player_0 in the dice and card game Anne Bonny's Malediction.",
        situation.rules,
        "What you have seen lately:\n" + ("\n".join(situation.history) or "nothing"),
        f"The table:\n{situation.view}",
        "Your legal moves:\n" + "\n".join(f"{i}. {move} ({effect})" for i, (move, effect) in enumerate(moves, 1)),
        'Choose one. End with a line "Answer: " and the number of your move.',
    ]
    return "\n\n".join(parts)


class TextPolicy(BuiltInPolicy):
    """A policy that asks `complete(prompt)` at each choice, and reads the move in the reply.

    If the reply has no clear, legal answer, it asks again. After that it plays the first legal move, which is to
    roll, stop or pass where that is legal, and counts it. A call that raises is never a move: it is made again
    after a growing pause, and a lasting failure raises `PolicyError`. To stop at once, `complete` raises that.
    If the error has an attribute `retry_after`, the pause lasts at least that many seconds.

    Args:
        retries: further questions for one choice, after replies without an answer.
        concurrency: calls for different games that run at once, on threads. With 1, none is on another thread.
        prompt: a function from a `Situation` to the prompt.
        events: how many of the last events the situation has.
        name: the model's, for reports. A journal needs it to go on.
        patience: the seconds for which it pauses in all, before it gives up a call that keeps failing.
    """

    def __init__(
        self,
        complete: Callable[[str], str | None],
        rules: Rules | None = None,
        retries: int = 2,
        concurrency: int = 8,
        *,
        prompt: Callable[[Situation], str] = default_prompt,
        events: int = 100,
        name: str | None = None,
        patience: float = 30.0,
    ) -> None:
        if not callable(complete) or not callable(prompt):
            raise ValueError("complete and prompt must be functions")
        self.rules = as_rules(rules)
        self.name = name or DefaultName(getattr(complete, "__name__", "text").strip("<>"))
        self._complete, self._prompt = complete, prompt
        self.retries = checks.whole_number("retries", retries, 0, 100)
        self._concurrency = checks.whole_number("concurrency", concurrency, 1, 1024)
        self.events = checks.whole_number("events", events, 1, history.MAX_HISTORY)
        self._patience = checks.number("patience", patience, 0, 86_400)
        #: Choices so far, and those of them at which the default was played.
        self.choices = self.defaults_played = 0
        #: For each row that it was last asked about, whether the default was played.
        self.last_defaults = np.zeros(0, bool)

    @property
    def invalid_rate(self) -> float:
        return self.defaults_played / max(self.choices, 1)

    def _describe(self) -> PolicyInfo:
        """Its prompt states the rules, so no game under others seats it."""
        return PolicyInfo(rules=self.rules, repeatable=False, needs_own_rules=True, slow=True, has_default_move=True)

    def initial_state(self, count: int) -> Events:
        return np.full((count, self.events, len(history.COLUMNS)), -1, np.int8)

    def act_from(
        self, state: Events, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Events]:
        floats, seen = as_observations(observation), history.extended(state, events)
        legal = [np.flatnonzero(mask).tolist() for mask in as_masks(action_mask, len(floats))]
        rows = [row for row, moves in enumerate(legal) if len(moves) > 1]
        situations = [self._situation(floats[row], seen[row], legal[row]) for row in rows]
        picks = dict(zip(rows, self._ask_all(situations), strict=True))
        self.last_defaults = np.array([picks.get(row, 0) is None for row in range(len(legal))], bool)
        self.choices += len(rows)
        self.defaults_played += int(self.last_defaults.sum())
        return np.array([moves[picks.get(row) or 0] for row, moves in enumerate(legal)], np.int64), seen

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        """With no history in the prompt."""
        nothing = self.initial_state(len(observation))
        return self.act_from(nothing, observation, action_mask, nothing, rng)[0]

    @functools.cached_property
    def _rulebook(self) -> str:
        return teaching.rulebook_text(self.rules)

    def _situation(self, observation: Floats, events: Events, legal: list[int]) -> Situation:
        with checks.errors_about("a TextPolicy needs the game's own rules, as TextPolicy(..., rules)"):
            game = Game.from_observation(observation, self.rules, seed=0)
        view, seats = game.view(0), self.rules.num_players
        lines = history.narrate(text.in_plain_words(event, seats) for event in history.decode(events, 0, self.rules))
        table = game.to_text(0).removeprefix("Turn 1. ")  # an observation has no turn number
        moves = [game.describe(action) for action in legal]
        return Situation(
            self._rulebook, lines, table, moves, [teaching.effect(view, each, self.rules) for each in legal]
        )

    def _ask_all(self, situations: list[Situation]) -> list[int | None]:
        threads, given_up = min(self._concurrency, len(situations)), threading.Event()
        if threads <= 1:
            return [self._ask(each, given_up) for each in situations]

        def ask(row: int) -> tuple[int, int | None]:
            return row, self._ask(situations[row], given_up)

        with ThreadPool(threads) as pool:  # its threads are daemons, so Ctrl-C waits for no call
            try:
                picks = dict(pool.imap_unordered(ask, range(len(situations))))  # which raises at the first failure
            finally:
                given_up.set()
        return [picks[row] for row in range(len(situations))]

    def _ask(self, situation: Situation, given_up: threading.Event) -> int | None:
        prompt, reminder = self._prompt(situation), ""
        for _ in range(1 + self.retries):
            reply = self._call(prompt + reminder, given_up)
            if (pick := read_answer(reply, situation.moves, situation.effects)) is not None:
                return pick
            reminder = (
                f"\n\nYour last reply {what_is_wrong(reply, situation.moves, situation.effects)}. "
                f'Reply with one line only: "Answer: " and a number from 1 to {len(situation.moves)}.'
            )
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
