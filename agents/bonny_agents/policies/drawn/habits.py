"""What a drawn stranger does: it draws its habits, is told of bombs, and chooses. Golden tests pin it.

The functions use only the array API standard, so they run in NumPy and in JAX alike. Every array has a row for each
stranger, and seats are counted from it.
"""

from typing import NamedTuple

import numpy as np

from bonny_agents.networks.layers import Tensor
from bonny_agents.policies.drawn.kinds import Aim, Answer
from bonny_env import actions
from bonny_env.components import MAX_PLAYERS
from bonny_env.encoding.layout import SIZE, VIEW
from bonny_env.support import Array

#: The random numbers that one stranger is drawn from.
DRAWS = 5
#: The share of strangers that change their habit within a game, and after how many of their own bombs they may.
CHANGE_CHANCE = 0.25
CHANGE_AFTER = range(3, 7)
#: Boldness is a whole number from minus this to this.
MOST_BOLDNESS = 100
#: What the most boldness adds to the logit of every reroll.
BOLDNESS_LOGIT = 15.0

_COLUMNS = np.arange(SIZE, dtype=np.float32).view(VIEW)[0].seats
_COINS, _CARDS = (_COLUMNS[name].astype(np.int32) for name in ("coins", "cards"))
_ACTIONS = np.arange(actions.NUM_ACTIONS)
_IS_REROLL = ((_ACTIONS >= actions.FIRST_REROLL) & (_ACTIONS < actions.FIRST_BOMB)).astype(np.float32)
_BOMBS = slice(actions.FIRST_BOMB, actions.FIRST_BOMB + MAX_PLAYERS - 1)


class Habits(NamedTuple):
    """Whole numbers. They last for a series."""

    aim: Tensor
    answer: Tensor
    #: After so many of its own bombs in a game, it takes the later aim and answer. With 0 those are the same.
    change_after: Tensor
    later_aim: Tensor
    later_answer: Tensor
    boldness: Tensor


class Memory(NamedTuple):
    """Of the present game, as whole numbers of shape (B, bomber, target). All are 0 when a game begins."""

    bombs: Tensor
    #: The number of the first of those bombs among all of the game, from 1, and that of the last.
    first: Tensor
    last: Tensor


def drawn(chances: Array, uniforms: Tensor) -> Habits:
    """From `kinds.pair_chances`, and (B, DRAWS) numbers from 0 to below 1."""
    xp = uniforms.__array_namespace__()
    pairs = np.flatnonzero(chances).astype(np.int32)
    bounds = xp.asarray(chances.flat[pairs].cumsum()[:-1], dtype=uniforms.dtype)
    first, second = (xp.take(xp.asarray(pairs), xp.searchsorted(bounds, uniforms[:, column])) for column in (0, 1))
    changes = (uniforms[:, 2] < CHANGE_CHANCE) & (first != second)
    later = xp.where(changes, second, first)
    after = xp.astype(uniforms[:, 3] * len(CHANGE_AFTER), xp.int32) + CHANGE_AFTER.start
    return Habits(
        aim=first // len(Answer),
        answer=first % len(Answer),
        change_after=xp.where(changes, after, 0),
        later_aim=later // len(Answer),
        later_answer=later % len(Answer),
        boldness=xp.astype(uniforms[:, 4] * (2 * MOST_BOLDNESS + 1), xp.int32) - MOST_BOLDNESS,
    )


def told(memory: Memory, bomber: Tensor, target: Tensor) -> Memory:
    """After one more bomb. A bomber of -1 changes nothing."""
    xp = bomber.__array_namespace__()
    seats = xp.arange(MAX_PLAYERS)[None, :]
    is_pair = (bomber[:, None] == seats)[:, :, None] & (target[:, None] == seats)[:, None, :]
    number = xp.max(memory.last, axis=(1, 2), keepdims=True) + 1
    return Memory(
        bombs=memory.bombs + xp.astype(is_pair, memory.bombs.dtype),
        first=xp.where(is_pair & (memory.bombs == 0), number, memory.first),
        last=xp.where(is_pair, number, memory.last),
    )


def plain_move(boldness: Tensor, logits: Tensor, action_mask: Tensor) -> Tensor:
    """Its move where it has no bomb to aim: the network's likeliest, once its boldness is added to the rerolls."""
    xp = logits.__array_namespace__()
    bonus = xp.astype(boldness, logits.dtype) * (BOLDNESS_LOGIT / MOST_BOLDNESS)
    return xp.argmax(xp.where(action_mask, logits + bonus[:, None] * xp.asarray(_IS_REROLL)[None, :], -xp.inf), axis=1)


def bomb(habits: Habits, memory: Memory, observation: Tensor, logits: Tensor, action_mask: Tensor) -> Tensor:
    """Its move where it has a bomb to aim.

    It narrows the targets down: to those with coins, by its answer, by its aim, and last by the network's logits.
    A step that would leave no target is skipped.
    """
    xp = logits.__array_namespace__()
    has_changed = xp.sum(memory.bombs[:, 0, :], axis=1) >= habits.change_after
    aim = xp.where(has_changed, habits.later_aim, habits.aim)
    answer = xp.where(has_changed, habits.later_answer, habits.answer)
    is_seated = action_mask[:, _BOMBS]
    coins, cards = (xp.take(observation, xp.asarray(columns[1:]), axis=1) for columns in (_COINS, _CARDS))

    targets = _is_highest(coins > 0, is_seated)
    targets = _is_highest(_of_kind(answer, _answer_scores(memory)), targets)
    targets = _is_highest(_of_kind(aim, _aim_scores(memory, coins, cards, is_seated)), targets)
    return actions.FIRST_BOMB + xp.argmax(xp.where(targets, logits[:, _BOMBS], -xp.inf), axis=1)


def _answer_scores(memory: Memory) -> dict[int, Tensor]:
    """By answer, (B, rivals): it prefers the targets with the highest score."""
    xp = memory.bombs.__array_namespace__()
    received = memory.bombs[:, 1:, 0]
    is_last_bomber = _is_highest(memory.last[:, 1:, 0], received > 0)
    is_first_bomber = _is_highest(-memory.first[:, 1:, 0], received > 0)
    last_at_others = xp.max(memory.last[:, 1:, 1:], axis=2)
    return {
        Answer.NONE: xp.zeros_like(received),
        Answer.REVENGE: is_last_bomber,
        Answer.GRUDGE: is_first_bomber,
        Answer.FEAR: ~is_last_bomber,
        Answer.SUBMISSION: ~is_first_bomber,
        Answer.SURRENDER: ~_is_highest(received, received > 0),
        Answer.PATIENCE: received >= 2,
        Answer.DEFENCE: _is_highest(last_at_others, last_at_others > 0),
    }


def _aim_scores(memory: Memory, coins: Tensor, cards: Tensor, is_seated: Tensor) -> dict[int, Tensor]:
    """The same by aim."""
    xp = coins.__array_namespace__()
    distance = xp.broadcast_to(xp.arange(1, MAX_PLAYERS), coins.shape)
    last_bombed = xp.max(memory.last[:, :, 1:], axis=1)
    last_own = memory.last[:, 0, 1:]
    return {
        Aim.OWN: xp.zeros_like(coins),
        Aim.RICHEST: coins,
        Aim.POOREST: -coins,
        Aim.NEXT: distance == 1,
        Aim.PREVIOUS: _is_highest(distance, is_seated),
        Aim.FOLLOW: _is_highest(last_bombed, last_bombed > 0),
        Aim.CARDS: cards,
        Aim.SAME: _is_highest(last_own, last_own > 0),
        Aim.GANG: xp.sum(memory.bombs[:, 1:, 1:], axis=1),
        Aim.SPREAD: -memory.bombs[:, 0, 1:],
    }


def _of_kind(kind: Tensor, scores: dict[int, Tensor]) -> Tensor:
    xp = kind.__array_namespace__()
    by_kind = xp.stack([xp.astype(scores[each], xp.float32) for each in range(len(scores))], axis=1)
    return xp.take_along_axis(by_kind, kind[:, None, None], axis=1)[:, 0, :]


def _is_highest(scores: Tensor, among: Tensor) -> Tensor:
    """Marks those among the marked seats that have the highest score."""
    xp = scores.__array_namespace__()
    scores = xp.where(among, xp.astype(scores, xp.float32), -xp.inf)
    return among & (scores == xp.max(scores, axis=1, keepdims=True))
