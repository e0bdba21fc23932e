"""What a reply is worth: as a reward for training, and as regret for rating."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from bonny_agents.policies.language.answers import read_answer
from bonny_agents.policies.language.asking import Asker, Complete
from bonny_agents.policies.language.prompts import Question
from bonny_agents.text.rows import checked_rows, checked_values
from bonny_env.actions import NUM_ACTIONS
from bonny_env.support import Array, Doubles, Json

#: An unreadable reply is paid this much less than the worst move.
UNREADABLE_COST = 0.1
#: Every answer that can be given without reading the position.
CONSTANT_ANSWERS = (*map(str, range(1, NUM_ACTIONS + 1)), "the last move")


def move_reward(
    completions: Sequence[Any],
    values: Sequence[Sequence[float]],
    moves: Sequence[Sequence[str]] | None = None,
    effects: Sequence[Sequence[str]] | None = None,
    **other_columns: object,
) -> list[float]:
    """Return the chance to win after each completion's move. One that cannot be read gets 0.1 less than the worst move.

    It takes its arguments as TRL's trainers give them: a completion is text or a list of chat messages, and the other
    lists are the columns of its row. Without `moves`, only an answer that is a bare number can be read.
    """
    if isinstance(completions, str):
        raise TypeError("completions is a list of replies, with an entry in values for each")
    for name, column in (("values", values), ("moves", moves), ("effects", effects)):
        if column is not None and len(column) != len(completions):
            raise ValueError(f"{len(completions)} completions need as many entries in {name}, not {len(column)}")
    rewards = []
    for index, completion in enumerate(completions):
        chances = checked_values(values[index], None if moves is None else moves[index])
        words = CONSTANT_ANSWERS[: len(chances)] if moves is None else moves[index]
        pick = read_answer(_text_of(completion), words, () if effects is None else effects[index])
        rewards.append(float(chances.min() - UNREADABLE_COST if pick is None else chances[pick]))
    return rewards


def _text_of(completion: object) -> str:
    reply = completion[-1] if isinstance(completion, list) and completion else completion
    reply = reply.get("content") if isinstance(reply, Mapping) else reply
    if not isinstance(reply, str | None):
        raise TypeError(f"a completion is text, or chat messages whose content is text, not {type(reply).__name__}")
    return reply or ""


class Baselines(NamedTuple):
    """This has the mean regret of answers that ignore the position."""

    #: A legal move that is drawn with equal chances has this regret.
    random: float
    #: The best answer that is always the same has this regret.
    constant: float
    #: This is that answer: a number, or "the last move".
    constant_answer: str

    def __str__(self) -> str:
        return (
            f"A random move has a regret of {100 * self.random:.2f} points. "
            f"The best constant answer, {self.constant_answer}, has {100 * self.constant:.2f}."
        )


@dataclass(frozen=True)
class Regret:
    """This says how much chance to win a model gives away with a move, beside the row's `best`. A point is 0.01."""

    #: This is the mean over the rows.
    mean: float
    #: This 95% interval holds for further positions under the same rules. It includes the noise of estimated values.
    interval: tuple[float, float]
    #: This share of the rows got no legal answer. Each of them counts as its worst move.
    invalid_rate: float
    #: A model that does not beat these has learned nothing of the game.
    baselines: Baselines
    #: This has each row's regret, for a paired test of two models.
    by_row: Doubles = field(repr=False, compare=False)

    def __str__(self) -> str:
        low, high = (100 * end for end in self.interval)
        return (
            f"Regret: {100 * self.mean:.2f} points a move ({low:.2f} to {high:.2f}) in {len(self.by_row):,} positions, "
            f"with no legal answer in {self.invalid_rate:.1%} of them.\n{self.baselines}"
        )


def regret(
    complete: Complete, rows: Iterable[Json], *, retries: int = 0, concurrency: int = 8, patience: float = 30.0
) -> Regret:
    """Ask `complete(prompt)` about each of the rows that `text.decisions` gave, and return the `Regret`.

    `complete` gets the text of the prompt's one message, and adds any system message itself. The options are those of
    `TextPolicy`.
    """
    asker, listed = Asker(complete, retries, concurrency, patience, None), checked_rows(rows)
    if len(listed) < 2:
        raise ValueError("an interval needs at least two rows")
    picks = asker.ask_all([Question(row["prompt"][0]["content"], row["moves"], row["effects"]) for row in listed])
    chosen = [
        min(row["values"]) if pick is None else row["values"][pick] for row, pick in zip(listed, picks, strict=True)
    ]
    by_row = np.array([row["values"][row["best"]] for row in listed], float) - chosen
    mean = float(by_row.mean())
    half = float(stdtrit(len(by_row) - 1, 0.975) * by_row.std(ddof=1) / np.sqrt(len(by_row)))
    return Regret(mean, (mean - half, mean + half), picks.count(None) / len(picks), _baselines_of(listed), by_row)


def baselines(rows: Iterable[Json]) -> Baselines:
    """Return the `Baselines` that a model must beat on these rows. It asks no model."""
    return _baselines_of(checked_rows(rows))


def _baselines_of(listed: list[Json]) -> Baselines:
    constants = sum(constant_regrets(np.array(row["values"]), row["best"]) for row in listed) / np.float64(len(listed))
    random = np.mean([row["values"][row["best"]] - np.mean(row["values"]) for row in listed])
    return Baselines(float(random), float(constants.min()), CONSTANT_ANSWERS[constants.argmin()])


def constant_regrets(values: Array, best: int) -> Array:
    """For each of `CONSTANT_ANSWERS`. A number that no move has counts as the worst move."""
    chosen = np.full(len(CONSTANT_ANSWERS), values.min())
    chosen[: len(values)] = values
    chosen[-1] = values[-1]
    return np.asarray(values[best] - chosen)
