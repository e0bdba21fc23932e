"""The luck of a move: a judge's value after what fell, less its mean over all that could have fallen.

That averages 0 whatever the judge and the policies are. So an outcome less its game's luck is an unbiased
estimate of the chance to win, and with a good judge a far steadier one.
"""

import numpy as np

from bonny_agents.arena.luck.judge import Judge, NetworkJudge
from bonny_env import Replay, Rules
from bonny_env.engine import Positions
from bonny_env.support import Array

#: Positions that the judge is given at once. More would fall out of the processor's cache.
_AT_ONCE = 1024


def positions_of(replay: Replay) -> Positions:
    """After each move. The first is after the set-up."""
    return Positions.joined([game.to_positions() for game in replay.follow()])


def luck_of(before: Positions, actions: Array, after: Positions, judge: Judge) -> Array:
    """(games, seats), for legal actions that led from the one to the other."""
    return _beyond_the_mean(judged(after, judge), before, actions, judge)


def expected_chances(games: Positions, actions: Array, judge: Judge) -> Array:
    """(games, seats): the judge's chances after each legal action, over all that can fall."""
    return _mean_over_chance(games, actions, judge, fewest=1)[0]


def _beyond_the_mean(chances_after: Array, before: Positions, actions: Array, judge: Judge) -> Array:
    expected, has_chance = _mean_over_chance(before, actions, judge, fewest=2)
    return np.asarray((chances_after - expected) * has_chance[:, None])


def _mean_over_chance(games: Positions, actions: Array, judge: Judge, fewest: int) -> tuple[Array, Array]:
    """Only for the games with at least `fewest` outcomes, which the second array marks."""
    expected, is_judged = np.zeros(games.coins.shape), np.zeros(len(games), bool)
    for found in games.branches(actions):
        is_wanted = np.bincount(found.rows)[found.rows] >= fewest
        rows = found.rows[is_wanted]
        shares = judged(found.games[is_wanted], judge) * found.chances[is_wanted, None]
        for seat in range(games.seats):
            expected[:, seat] += np.bincount(rows, shares[:, seat], len(games))
        is_judged[rows] = True
    return expected, is_judged


def luck_by_move(replay: Replay, games: Positions, judge: Judge) -> tuple[Array, Array]:
    """From `positions_of`: each seat's chance after each move, and that move's luck. Move 0 has the deal's."""
    chances = judged(games, judge)
    actions = np.array([move.action for move in replay.moves[1:]], np.int64)
    is_blind_to_seats = isinstance(judge, NetworkJudge)
    is_fair = is_blind_to_seats and is_dealt_evenly(replay.rules, replay.start)
    of_the_deal = (chances[:1] - 1 / replay.rules.num_players) * is_fair
    return chances, np.concatenate([of_the_deal, _beyond_the_mean(chances[1:], games[:-1], actions, judge)])


def is_dealt_evenly(rules: Rules, start: object) -> bool:
    """Whether the set-up treats all seats alike, so that before it each has the fair share."""
    cards = sum(rules.deck.values())
    has_even_hands = cards >= rules.starting_cards * rules.num_players or cards % rules.num_players == 0
    return start is None and rules.first_player is None and has_even_hands


def judged(games: Positions, judge: Judge) -> Array:
    """(games, seats): the judge's chances, or the result of a game that is over."""
    chances: Array = (games.winner[:, None] == np.arange(games.seats)).astype(float)
    live = np.flatnonzero(games.to_act >= 0)
    for first in range(0, len(live), _AT_ONCE):
        rows = live[first : first + _AT_ONCE]
        chances[rows] = judge.chances(games[rows])
    return chances
