"""Intervals and ratings. The games of one deal share their seed, so a deal is the unit of both.

Where games come in series, a deal is a whole series in every rotation.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bonny_env.support import Array

ELO = 400 / np.log(10)
RESAMPLES = 1000
#: The square of the extra deviation in `mean_interval`.
PRIOR_SQUARE = 0.04
#: The mixture is tightest after about ten times this much summed variance. Before that it is a floor for that sum.
MIXTURE = 2.0

Interval = tuple[float, float]


class Estimate(NamedTuple):
    value: float
    #: 95%.
    interval: Interval


def win_interval(wins: Array, games: Array, deals: Array) -> tuple[float, float]:
    """A 95% interval for a win rate, where `deals[i]` deals each had `wins[i]` wins in `games[i]` games.

    It is Wilson's, for as many independent games as would give the variance that the deals show.
    Half a lost and half a won deal join that variance, so that it is never zero.
    """
    total = deals[games > 0].sum()
    rate, size = (deals @ wins) / (deals @ games), (deals @ games) / total
    smoothed = (rate * total + 0.5) / (total + 1)
    prior = (smoothed**2 + (1 - smoothed) ** 2) / 2
    variance = (deals @ ((wins - smoothed * games) / size) ** 2 + prior) / (total + 1)
    reach = stdtrit(total, 0.975) ** 2 * variance / (total * smoothed * (1 - smoothed))
    centre = (rate + reach / 2) / (1 + reach)
    half = np.sqrt(reach * rate * (1 - rate) + reach**2 / 4) / (1 + reach)
    return float(np.clip(centre - half, 0, rate)), float(np.clip(centre + half, rate, 1))


def rate_and_interval(deals_by_wins: Array, games: int) -> tuple[float, tuple[float, float]]:
    """From how many deals, of `games` games each, had 0, 1, 2 and more wins."""
    wins = np.arange(len(deals_by_wins))
    interval = win_interval(wins, np.full(len(wins), games), deals_by_wins)
    return float(deals_by_wins @ wins / (games * deals_by_wins.sum())), interval


def rates_by_group(counts: Mapping[tuple[int, ...], int], games_each: int) -> dict[int, Estimate]:
    """From a tally's `by_game` or `by_habit`: for each group that has games, the first policy's win rate."""
    table = np.array([(*key, counts[key]) for key in sorted(counts)], np.int64).reshape(-1, 4)
    rates = {}
    groups, starts = np.unique(table[:, 0], return_index=True)
    for group, rows in zip(groups.tolist(), np.split(table, starts)[1:], strict=True):
        _, chairs, wins, deals = rows.T
        games = chairs * games_each
        rates[group] = Estimate(float(deals @ wins / (deals @ games)), win_interval(wins, games, deals))
    return rates


def mean_interval(mean: float, squares: float, deals: int) -> tuple[float, float]:
    """A 95% interval by Student's t, from the sum of the deals' squared distances from their mean.

    The sum includes one extra deviation of 0.2, since a few deals can miss the rare ones that lie far out.
    """
    half = float(stdtrit(max(deals - 1, 1), 0.975) * np.sqrt((squares + PRIOR_SQUARE) / max(deals - 1, 1) / deals))
    return as_share(mean - half), as_share(mean + half)


def as_share(estimate: float) -> float:
    """An estimate without luck can pass 0 or 1, which the true rate cannot."""
    return min(max(estimate, 0.0), 1.0)


def anytime_interval(mean: float, squares: float, deals: int) -> tuple[float, float]:
    """For a difference of win rates. The truth lies in all of them with a chance of 95%, however often one looks.

    It is Robbins's normal mixture boundary, with the variance that the deals show.
    """
    spread = squares + MIXTURE
    half = float(np.sqrt(spread * np.log(spread / (MIXTURE * 0.05**2))) / deals)
    return max(mean - half, min(mean, -1.0)), min(mean + half, max(mean, 1.0))


def by_policy(outcomes: Mapping[tuple[int, ...], int], policies: int) -> tuple[Array, Array, Array]:
    """For each kind of deal: each policy's seats at the table, each policy's wins, and how often it came up."""
    kinds = sorted(outcomes)
    lineups, wins = np.split(np.array(kinds), 2, axis=1)
    members = lineups[:, :, None] == np.arange(policies)
    table = np.concatenate([members.sum(axis=1), (members * wins[:, :, None]).sum(axis=1)], axis=1)
    distinct, kind = np.unique(table, axis=0, return_inverse=True)
    deals = np.bincount(kind.reshape(-1), [outcomes[each] for each in kinds]).astype(np.int64)
    return distinct[:, :policies], distinct[:, policies:], deals


def ratings(seats: Array, wins: Array, deals: Array, seed: int, anchor: int | None) -> tuple[Array, Array]:
    """Elo ratings, and their 95% intervals from resampling the deals. The anchor's rating is 0, or else their mean is.

    A seat wins with a chance in proportion to its policy's strength (Luce's model, which for two
    seats is Bradley and Terry's).
    """
    tables, table = np.unique(seats, axis=0, return_inverse=True)
    table = table.reshape(-1)
    # The Bayesian bootstrap, with one prior deal for each policy at a table of all, swept by that
    # policy. It keeps a rating finite, and its interval open, where a policy wins or loses everything.
    rng, policies = np.random.default_rng(seed), seats.shape[1]
    tables = np.vstack([tables, np.ones(policies)])
    table = np.concatenate([table, np.full(policies, len(tables) - 1)])
    wins, deals = np.vstack([wins, np.eye(policies)]), np.concatenate([deals, np.full(policies, 0.5)])
    weights = itertools.chain([deals], (rng.gamma(deals) + 1e-9 for _ in range(RESAMPLES)))
    fitted = np.array([_fit(tables, np.bincount(table, each * wins.sum(axis=1)), each @ wins) for each in weights])
    if anchor is not None:  # in every resample, so that each interval is that of a difference
        fitted -= fitted[:, [anchor]]
    return fitted[0], np.quantile(fitted[1:], [0.025, 0.975], axis=0).T


def _fit(tables: Array, games: Array, wins: Array) -> Array:
    """The likeliest ratings, by Newton's method with capped steps."""
    skill = np.zeros(len(wins))
    for _ in range(200):
        chance = tables * np.exp(skill)
        chance /= chance.sum(axis=1, keepdims=True)
        expected = games @ chance
        curvature = np.diag(expected) - chance.T @ (chance * games[:, None])
        change = np.linalg.solve(curvature + 1, wins - expected)  # the 1 holds the mean at 0
        largest = np.abs(change).max()
        skill += change / max(1, largest)
        if largest < 1e-7:
            break
    return np.asarray(ELO * (skill - skill.mean()))
