"""The luck of a move: a judge's value after what fell, less its mean over all that could have fallen.

That averages 0 whatever the judge and the policies are. So an outcome less its game's luck is an unbiased
estimate of the chance to win, and with a good judge a far steadier one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonny_agents.arena.judge import Judge, NetworkJudge, chances_in
from bonny_env import Replay, Rules
from bonny_env.components import STARTING_CARDS
from bonny_env.engine import Array, States, branches, take

#: Positions that the judge is given at once. More would fall out of the processor's cache.
_AT_ONCE = 1024


class Course(NamedTuple):
    """A replay as the engine's records."""

    #: After each move. The first is after the set-up.
    games: States
    #: Those of all moves but the set-up.
    actions: Array

    @classmethod
    def of(cls, replay: Replay) -> "Course":
        records = [frame.game.to_record() for frame in replay.frames()]
        games = np.frombuffer(bytearray().join(record.tobytes() for record in records), records[0].dtype)
        return cls(games, np.array([move.action for move in replay.moves[1:]], np.int64))


def luck_of(before: States, actions: Array, after: States, judge: Judge, seats: int) -> Array:
    """(games, seats), for legal actions that led from the one to the other."""
    return _beyond_the_mean(judged(after, judge, seats), before, actions, judge)


def expected_chances(games: States, actions: Array, judge: Judge, seats: int) -> Array:
    """(games, seats): the judge's chances after each legal action, over all that can fall."""
    return _mean_over_chance(games, actions, judge, seats, fewest=1)[0]


def _beyond_the_mean(chances_after: Array, before: States, actions: Array, judge: Judge) -> Array:
    expected, has_chance = _mean_over_chance(before, actions, judge, chances_after.shape[1], fewest=2)
    return np.asarray((chances_after - expected) * has_chance[:, None])


def _mean_over_chance(games: States, actions: Array, judge: Judge, seats: int, fewest: int) -> tuple[Array, Array]:
    """Only for the games with at least `fewest` outcomes, which the second array marks."""
    expected, is_judged = np.zeros((len(games), seats)), np.zeros(len(games), bool)
    for found in branches(games, actions):
        is_wanted = np.bincount(found.rows)[found.rows] >= fewest
        rows = found.rows[is_wanted]
        shares = judged(take(found.games, is_wanted), judge, seats) * found.chances[is_wanted, None]
        for seat in range(seats):
            expected[:, seat] += np.bincount(rows, shares[:, seat], len(games))
        is_judged[rows] = True
    return expected, is_judged


def luck_by_move(replay: Replay, course: Course, judge: Judge) -> tuple[Array, Array]:
    """Each seat's chance after each move, and that move's luck, as (moves, seats). Move 0 has the deal's."""
    seats, (games, actions) = replay.rules.num_players, course
    chances = judged(games, judge, seats)
    is_blind_to_seats = isinstance(judge, NetworkJudge)
    is_fair = is_blind_to_seats and is_dealt_evenly(replay.rules, replay.start)
    of_the_deal = (chances[:1] - 1 / seats) * is_fair
    return chances, np.concatenate([of_the_deal, _beyond_the_mean(chances[1:], games[:-1], actions, judge)])


def is_dealt_evenly(rules: Rules, start: object) -> bool:
    """Whether the set-up treats all seats alike, so that before it each has the fair share."""
    cards = sum(rules.deck.values())
    has_even_hands = cards >= STARTING_CARDS * rules.num_players or cards % rules.num_players == 0
    return start is None and rules.first_player is None and has_even_hands


def judged(games: States, judge: Judge, seats: int) -> Array:
    """(games, seats): the judge's chances, or the result of a game that is over."""
    parts: Sequence[Array] = [
        chances_in(games[first : first + _AT_ONCE], judge, seats) for first in range(0, len(games), _AT_ONCE)
    ]
    return np.concatenate([np.zeros((0, seats)), *parts])
