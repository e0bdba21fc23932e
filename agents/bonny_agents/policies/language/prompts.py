"""What a language model is told at a choice. It is made from a seat's observation and events, and nothing else."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from bonny_agents.policies.language.answers import read_answer, what_is_wrong
from bonny_env import Game, Rules, history
from bonny_env.render import teaching, text
from bonny_env.support import Events, Floats

_rulebook = functools.lru_cache(maxsize=256)(teaching.rulebook_text)


class Situation(NamedTuple):
    """A prompt is made from this. The seat that is asked is always called player_0."""

    #: This states the rules in force.
    rules: str
    #: These are the last events that the seat has seen, with a line for each.
    history: list[str]
    #: This shows the table as the seat sees it.
    view: str
    #: These are its legal moves in words. An answer numbers them from 1.
    moves: list[str]
    #: These say what each move costs or pays.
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


def checked_prompt(prompt: Callable[[Situation], str]) -> Callable[[Situation], str]:
    if not callable(prompt):
        raise ValueError("prompt must be a function from a Situation to text")
    return prompt


class Question(NamedTuple):
    """A prompt, and the moves by which a reply to it is read."""

    prompt: str
    moves: list[str]
    effects: list[str]

    @classmethod
    def about(cls, situation: Situation, prompt: Callable[[Situation], str]) -> "Question":
        words = prompt(situation)
        if not isinstance(words, str):
            raise TypeError(f"prompt must return the text of one message, not {type(words).__name__}")
        return cls(words, situation.moves, situation.effects)

    def read(self, reply: str) -> int | None:
        return read_answer(reply, self.moves, self.effects)

    def prompt_after(self, reply: str) -> str:
        """What asks again, after a reply that could not be read."""
        return (
            f"{self.prompt}\n\nYour last reply {what_is_wrong(reply, self.moves, self.effects)}. "
            f'Reply with one line only: "Answer: " and a number from 1 to {len(self.moves)}.'
        )


def situation_of(observation: Floats, events: Events | None, legal: list[int], rules: Rules) -> Situation:
    game = Game.from_observation(observation, rules, seed=0)
    seen = [] if events is None else history.decode(events, 0, rules)
    view = game.view(0)
    return Situation(
        rules=_rulebook(rules),
        history=history.narrate(text.in_plain_words(event, rules.num_players) for event in seen),
        view=game.to_text(0).removeprefix("Turn 1. "),  # an observation has no turn number
        moves=[game.describe(action) for action in legal],
        effects=[teaching.effect(view, action, rules) for action in legal],
    )
