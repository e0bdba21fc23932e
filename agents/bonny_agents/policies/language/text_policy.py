"""A language model, or any function from a prompt to an answer, as a policy."""

from collections.abc import Callable

import numpy as np

from bonny_agents.policies.language.asking import Asker, Complete
from bonny_agents.policies.language.prompts import Question, Situation, checked_prompt, default_prompt, situation_of
from bonny_env import Rules, history
from bonny_env.policy import BuiltInPolicy, PolicyInfo, as_masks, as_observations
from bonny_env.rules import as_rules
from bonny_env.support import Events, Floats, Ints, Mask, checks


class TextPolicy(Asker, BuiltInPolicy):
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
        complete: Complete,
        rules: Rules | None = None,
        retries: int = 2,
        concurrency: int = 8,
        *,
        prompt: Callable[[Situation], str] = default_prompt,
        events: int = 100,
        name: str | None = None,
        patience: float = 30.0,
    ) -> None:
        super().__init__(complete, retries, concurrency, patience, name)
        self._prompt = checked_prompt(prompt)
        self.rules = as_rules(rules)
        self.events = checks.whole_number("events", events, 1, history.MAX_HISTORY)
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
        questions = [self._question(floats[row], seen[row], legal[row]) for row in rows]
        picks = dict(zip(rows, self.ask_all(questions), strict=True))
        self.last_defaults = np.array([picks.get(row, 0) is None for row in range(len(legal))], bool)
        self.choices += len(rows)
        self.defaults_played += int(self.last_defaults.sum())
        return np.array([moves[picks.get(row) or 0] for row, moves in enumerate(legal)], np.int64), seen

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        """With no history in the prompt."""
        nothing = self.initial_state(len(observation))
        return self.act_from(nothing, observation, action_mask, nothing, rng)[0]

    def _question(self, observation: Floats, events: Events, legal: list[int]) -> Question:
        with checks.errors_about("a TextPolicy needs the game's own rules, as TextPolicy(..., rules)"):
            situation = situation_of(observation, events, legal, self.rules)
        return Question.about(situation, self._prompt)
