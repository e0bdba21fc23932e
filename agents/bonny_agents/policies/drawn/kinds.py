"""The kinds of habit, in words, and the populations from which they are drawn."""

import itertools
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bonny_env.support import Array


class Aim(IntEnum):
    """Whom a stranger bombs, among the seats that its `Answer` leaves."""

    OWN, RICHEST, POOREST, NEXT, PREVIOUS, FOLLOW, CARDS, SAME, GANG, SPREAD = range(10)


class Answer(IntEnum):
    """How a stranger answers a bomb. It comes before its `Aim`."""

    NONE, REVENGE, GRUDGE, FEAR, SUBMISSION, SURRENDER, PATIENCE, DEFENCE = range(8)


#: "It aims at ..."
AIM_WORDS = {
    Aim.OWN: "the seat that the champion would choose",
    Aim.RICHEST: "the richest seat",
    Aim.POOREST: "the poorest seat",
    Aim.NEXT: "the next seat",
    Aim.PREVIOUS: "the seat before it",
    Aim.FOLLOW: "the seat that was bombed last",
    Aim.CARDS: "the seat with the most cards",
    Aim.SAME: "the seat that it bombed last",
    Aim.GANG: "the seat that the others have bombed most often",
    Aim.SPREAD: "the seat that it has bombed least often",
}
#: "It ..."
ANSWER_WORDS = {
    Answer.NONE: "does not mind being bombed",
    Answer.REVENGE: "bombs the seat that bombed it last",
    Answer.GRUDGE: "bombs the seat that bombed it first, for the rest of the game",
    Answer.FEAR: "spares the seat that bombed it last",
    Answer.SUBMISSION: "spares the seat that bombed it first, for the rest of the game",
    Answer.SURRENDER: "spares the seat that has bombed it most often",
    Answer.PATIENCE: "bombs the seats that have bombed it at least twice",
    Answer.DEFENCE: "bombs the seat that last bombed somebody else",
}

#: The weights of the kinds that every population has.
KNOWN_AIMS = {Aim.OWN: 2, Aim.RICHEST: 1, Aim.POOREST: 1, Aim.NEXT: 1, Aim.PREVIOUS: 1, Aim.FOLLOW: 1}
KNOWN_ANSWERS = {Answer.NONE: 1, Answer.REVENGE: 1, Answer.GRUDGE: 1, Answer.FEAR: 1, Answer.SUBMISSION: 1}


class NewKinds(NamedTuple):
    """Those that only one population has. Each has the weight 1."""

    aims: tuple[Aim, ...] = ()
    answers: tuple[Answer, ...] = ()


NEW_KINDS: Mapping[str, NewKinds] = {
    "train-strangers-v1": NewKinds(),
    "validation-strangers-v1": NewKinds((Aim.CARDS,), (Answer.SURRENDER,)),
    "test-strangers-v1": NewKinds((Aim.SAME, Aim.GANG, Aim.SPREAD), (Answer.PATIENCE, Answer.DEFENCE)),
}
#: The parts of a population. A "new" stranger has at least one new kind.
PARTS = ("all", "known", "new")


def pair_chances(population: str, part: str = "all") -> Array:
    """(aims, answers): how often each pair is drawn. Half of all are "known", in a population with new kinds."""
    aims = KNOWN_AIMS | dict.fromkeys(NEW_KINDS[population].aims, 1)
    answers = KNOWN_ANSWERS | dict.fromkeys(NEW_KINDS[population].answers, 1)
    known, new = np.zeros((2, len(Aim), len(Answer)))
    for aim, answer in itertools.product(aims, answers):
        is_known = aim in KNOWN_AIMS and answer in KNOWN_ANSWERS
        (known if is_known else new)[aim, answer] = aims[aim] * answers[answer]
    chosen = {"all": [known, new], "known": [known], "new": [new]}[part]
    if not (halves := [weights / weights.sum() for weights in chosen if weights.any()]):
        raise ValueError(f"{population} has no new kinds of habit")
    return np.asarray(np.mean(halves, axis=0))
