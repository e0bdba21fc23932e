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
    r"""Asks `complete(prompt)` at each choice, and plays the move in the reply.

    An answer is a move's number, counted from 1, or its exact words in any letter case. It is read in these forms:

    - It is the whole reply.
    - It ends the reply, after an "Answer:" that begins a line or a sentence, or inside `\boxed{}` or `<answer>` tags.
      Any reasoning may come first, and text in `<think>` tags is skipped.
    - It stands in a JSON object, under "answer", "final_answer", "move", "move_number", "choice" or "action".

    A reply that leaves any doubt counts as no answer. That includes one with two different answers, one that goes on
    after its answer, and one of over 100,000 characters without its thoughts. The model is then told what was wrong,
    and is asked again. After that the first legal move is played, which is to roll, stop or pass where that is legal.

    A call that raises is never a move. It is made again after a pause, which doubles from a quarter of a second, and
    lasts at least as long as the error's attribute `retry_after` says. A lasting failure raises `PolicyError`.

    Args:
        complete: This function returns the model's reply to a prompt, or None if the model's own limit cut that off. If
            the server broke it off, it should raise. To stop at once, as for a wrong API key, it raises `PolicyError`.
        rules: The prompt states these, so a game under other rules refuses the policy.
        retries: It asks again so many times at one choice.
        concurrency: So many calls for different games run at once, on threads. With 1, none is on another thread.
        prompt: This function makes the prompt from a `Situation`.
        events: The situation has this many of the last events.
        name: This is the model's name in reports. A journal needs it to go on.
        patience: It pauses for so many seconds in all, before it gives up a call that keeps failing.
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
        #: It has made so many choices.
        self.choices = 0
        #: So many of them got the default move.
        self.defaults_played = 0
        #: Internal: for each row that it was last asked about, whether the default was played.
        self.last_defaults = np.zeros(0, bool)

    @property
    def invalid_rate(self) -> float:
        """This share of its choices got the default move."""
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
        """Choose moves with no history in the prompt."""
        nothing = self.initial_state(len(observation))
        return self.act_from(nothing, observation, action_mask, nothing, rng)[0]

    def _question(self, observation: Floats, events: Events, legal: list[int]) -> Question:
        with checks.errors_about("a TextPolicy needs the game's own rules, as TextPolicy(..., rules)"):
            situation = situation_of(observation, events, legal, self.rules)
        return Question.about(situation, self._prompt)
