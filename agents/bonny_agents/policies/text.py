"""A language model, or any function from a prompt to an answer, as a policy."""

import functools
import warnings
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bonny_agents.policies.answers import read_answer
from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_env import Game, Rules, history
from bonny_env.policy import Events, Floats, Mask
from bonny_env.render import teaching, text
from bonny_env.rules import as_rules
from bonny_env.support import checks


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


class TextPolicy:
    """A policy that asks `complete(prompt)` at each choice, and reads the move in the answer.

    If the call raises, or the answer names no legal move, it asks again. After that it plays the first legal move,
    which is to roll, stop or pass where that is legal, and counts it.

    Args:
        retries: further calls for one choice.
        concurrency: calls for different games that run at once, on threads. With 1, none is on another thread.
        prompt: a function from a `Situation` to the prompt.
        events: how many of the last events the situation has.
    """

    def __init__(
        self,
        complete: Callable[[str], str],
        rules: Rules | None = None,
        retries: int = 2,
        concurrency: int = 8,
        *,
        prompt: Callable[[Situation], str] = default_prompt,
        events: int = 100,
        name: str | None = None,
    ) -> None:
        if not callable(complete) or not callable(prompt):
            raise ValueError("complete and prompt must be functions")
        self.rules, self.name = as_rules(rules), name or getattr(complete, "__name__", "text").strip("<>")
        self._complete, self._prompt = complete, prompt
        self._retries = checks.whole_number("retries", retries, 0, 100)
        self._concurrency = checks.whole_number("concurrency", concurrency, 1, 1024)
        self._events = checks.whole_number("events", events, 1, history.MAX_HISTORY)
        #: Choices so far, and those of them at which the default was played.
        self.choices = self.defaults_played = 0

    @property
    def invalid_rate(self) -> float:
        return self.defaults_played / max(self.choices, 1)

    def initial_state(self, count: int) -> Events:
        return np.full((count, self._events, len(history.COLUMNS)), -1, np.int8)

    def act_from(
        self, state: Events, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Events]:
        floats, seen = as_observations(observation), history.extended(state, events)
        legal = [np.flatnonzero(mask).tolist() for mask in as_masks(action_mask, len(floats))]
        rows = [row for row, moves in enumerate(legal) if len(moves) > 1]
        situations = [self._situation(floats[row], seen[row], legal[row]) for row in rows]
        picks = dict(zip(rows, self._ask_all(situations), strict=True))
        self.choices += len(rows)
        self.defaults_played += sum(pick is None for pick in picks.values())
        return np.array([moves[picks.get(row) or 0] for row, moves in enumerate(legal)], np.int64), seen

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        """With no history in the prompt."""
        nothing = self.initial_state(len(observation))
        return self.act_from(nothing, observation, action_mask, nothing, rng)[0]

    @functools.cached_property
    def _rulebook(self) -> str:
        return teaching.rulebook_text(self.rules)

    def _situation(self, observation: Floats, events: Events, legal: list[int]) -> Situation:
        try:
            game = Game.from_observation(observation, self.rules, seed=0)
        except ValueError as error:
            raise ValueError(f"a TextPolicy needs the game's own rules, as TextPolicy(..., rules): {error}") from None
        view, seats = game.view(0), self.rules.num_players
        lines = history.narrate(text.in_plain_words(event, seats) for event in history.decode(events, 0, self.rules))
        table = game.to_text(0).removeprefix("Turn 1. ")  # an observation has no turn number
        moves = [game.describe(action) for action in legal]
        return Situation(
            self._rulebook, lines, table, moves, [teaching.effect(view, each, self.rules) for each in legal]
        )

    def _ask_all(self, situations: list[Situation]) -> list[int | None]:
        threads = min(self._concurrency, len(situations))
        if threads <= 1:
            return [self._ask(each) for each in situations]
        with ThreadPool(threads) as pool:  # its threads are daemons, so Ctrl-C waits for no call
            return pool.map(self._ask, situations, chunksize=1)

    def _ask(self, situation: Situation) -> int | None:
        prompt, reminder = self._prompt(situation), ""
        for _ in range(1 + self._retries):
            try:
                answer = self._complete(prompt + reminder)
                if not isinstance(answer, str):
                    raise TypeError(f"it must return text, not {type(answer).__name__}")
            except Exception as error:
                warnings.warn(f"a call of {self.name} failed: {type(error).__name__}: {error}"[:300], stacklevel=1)
                continue
            if (pick := read_answer(answer, situation.moves)) is not None:
                return pick
            reminder = f"\n\nYour last answer named no legal move. Give one number from 1 to {len(situation.moves)}."
        return None
