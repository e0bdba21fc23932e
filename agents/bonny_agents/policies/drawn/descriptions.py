"""A stranger's habits as others read them: in words, by kind, and as numbers for a network."""

import numpy as np

from bonny_agents.networks.layers import Tensor
from bonny_agents.policies.drawn.habits import CHANGE_AFTER, MOST_BOLDNESS, Habits
from bonny_agents.policies.drawn.kinds import AIM_WORDS, ANSWER_WORDS, Aim, Answer
from bonny_env.support import Floats, Mask

#: From this boldness on, a stranger is called bold, and from its negative on timid.
_MARKED_BOLDNESS = MOST_BOLDNESS // 3


def kind_name(kind: Aim | Answer) -> str:
    return f"{type(kind).__name__}: {kind.name}".lower()


#: What a report groups strangers by.
KINDS = (*map(kind_name, (*Aim, *Answer)), "rerolls: bold", "rerolls: timid", "changes habit")


def in_words(habits: Habits) -> str:
    """One sentence about one stranger, whose habits are ints."""
    bombs = _pair_in_words(Aim(habits.aim), Answer(habits.answer))
    if habits.change_after:
        later = _pair_in_words(Aim(habits.later_aim), Answer(habits.later_answer))
        bombs = f"{bombs}; after {habits.change_after} of its own bombs in a game, it instead {later}"
    manner = "boldly" if habits.boldness > 0 else "timidly"
    rerolls = f"rerolls {manner}, and it " if abs(habits.boldness) >= _MARKED_BOLDNESS else ""
    return f"It {rerolls}{bombs}."


def _pair_in_words(aim: Aim, answer: Answer) -> str:
    joint = "and" if answer == Answer.NONE else "and otherwise"
    return f"{ANSWER_WORDS[answer]}, {joint} aims at {AIM_WORDS[aim]}"


def kinds_of(features: Floats) -> Mask:
    """(B, len(KINDS)), from `as_features`. A stranger that changes its habit is of the kinds of both."""
    first, later = np.split(features[:, :-2] > 0, 2, axis=1)
    boldness = np.rint((2 * features[:, -1] - 1) * MOST_BOLDNESS)
    is_bold, is_timid = boldness >= _MARKED_BOLDNESS, boldness <= -_MARKED_BOLDNESS
    return np.column_stack([first | later, is_bold, is_timid, features[:, -2] > 0])


def as_features(habits: Habits) -> Tensor:
    """(B, HABIT_SIZE), from 0 to 1: the aim and the answer one-hot, the later two, `change_after` and the boldness."""
    xp = habits.aim.__array_namespace__()
    aims, answers = (xp.eye(len(kinds), dtype=xp.float32) for kinds in (Aim, Answer))
    pairs = aims[habits.aim], answers[habits.answer], aims[habits.later_aim], answers[habits.later_answer]
    change_after = xp.astype(habits.change_after, xp.float32) / CHANGE_AFTER[-1]
    boldness = xp.astype(habits.boldness + MOST_BOLDNESS, xp.float32) / (2 * MOST_BOLDNESS)
    return xp.concat([*pairs, change_after[:, None], boldness[:, None]], axis=1)
