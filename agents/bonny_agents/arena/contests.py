"""`match` and `tournament`, and a match between two sides of a table."""

import contextlib
import dataclasses
import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.conditions import Played, by_label
from bonny_agents.arena.lineups import index_of_anchor, rivals_in, rules_for, table_for
from bonny_agents.arena.luck.judge import Judge, JudgeLike, load_judge
from bonny_agents.arena.play import deals, journal as journals
from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.tally import Tally
from bonny_agents.arena.results import Adjusted, Recording, Result, Standing, standing
from bonny_agents.policies.drawn.descriptions import KINDS
from bonny_agents.policies.loading import load
from bonny_agents.storage.shipped import JUDGES, digest_beside_name, unambiguous
from bonny_env import Rules
from bonny_env.policy import AnyPolicy, PolicyLike, digest_of, info_of, name_of
from bonny_env.replay import save_numbered
from bonny_env.seating import series_length
from bonny_env.support import Ints, PathLike, as_path, checks, distinct_labels, side_output

MAX_GAMES = 10**10
MAX_POLICIES = 16
MAX_RECORDED_DEALS = 1000
#: Recorded series times their length.
MAX_RECORDED_IN_SERIES = 10_000
MAX_KEPT_DEALS = 10**8


class _Options(NamedTuple):
    progress: deals.OnGames | None
    record: PathLike | None
    record_deals: int
    workers: int | None
    ray_address: str | None
    journal: PathLike | None
    series: int
    adjust: JudgeLike = False
    keep_outcomes: bool = False
    anchor: str | int | None = None


def match(
    a: PolicyLike,
    b: PolicyLike | Sequence[PolicyLike],
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: deals.OnGames | None = None,
    record: PathLike | None = None,
    record_deals: int = 10,
    workers: int | None = None,
    ray_address: str | None = None,
    adjust: JudgeLike = False,
    keep_outcomes: bool = False,
    journal: PathLike | None = None,
    series: int = 1,
) -> Result:
    """Play one `a` against copies of `b`, and return a `Result`.

    Each deal is played with `a` in every seat, on the same seed. The games are fixed beforehand, and all are played to
    their end. Deals are played in blocks of 65,536, each with its own generators, so a seed gives the same result in
    one process or on Ray, and only a match of several blocks gains from workers. A match uses all cores that the
    process may use, and holds NumPy's BLAS to one thread.

    A journal serves only the match that began it, and only one match at a time. It refuses other rules, another seed, a
    line that was edited, and a policy that is not known to be the same. Its deals are played 16 at a time, which slows
    a quick policy. It also changes a policy's random numbers, so those depend on the `games` at which the match paused.

    A journal from release 0.3 or earlier stores no moves. There, a policy that is not a shipped one must give the same
    results in its first deals. Beside a language model, a file counts by its weights, and your own policy by its name.

    Args:
        a, b: These are whatever `load` takes. `b` may be a list with a policy for each other seat, in order of play
            after `a`.
        rules: By default these are the rules of the first policy that was made for others than `Rules()`.
        games: This rounds up to whole deals, and is at most 10**10.
        seed: This fixes the deals, and the policies' random numbers.
        progress: This is called with the number of games that have just ended.
        record: This folder gets replays of the first deals. If one cannot be written, that is an `UnsavedWarning`.
        record_deals: So many deals are recorded, up to 1,000, or up to 10,000 games in all their series.
        workers: The deals are shared among so many Ray workers.
        ray_address: The workers run on this cluster, or else on a local one.
        adjust: If true, `Result.adjusted` has a's win rate with the luck taken out. The judge is "judge-v0" under the
            default rules, and "generalist-judge-v1" under all others. You can also give a judge's name, file or run.
        keep_outcomes: If true, `Result.outcomes` has a's share of each deal, for up to 10**8 deals.
        journal: This file keeps up to 1,000,000 finished deals. If it is given again, the match goes on from there. It
            cannot be used with Ray. Its lock is a hidden file beside it.
        series: So many games in a row, up to 1,000, have the same seats and rivals. `games` then rounds up to whole
            series in every seat, and `record_deals` and `outcomes` count series. To keep memory flat, at most 65,536
            divided by `series` of them are played at a time.
    """
    rules, lineups = table_for([a], b, rules)
    entrants = [a, *rivals_in(b)]
    options = _Options(progress, record, record_deals, workers, ray_address, journal, series, adjust, keep_outcomes)
    return _contest(entrants, [None] * len(entrants), rules, lineups, games, seed, options, rated=False)


def tournament(
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike],
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: deals.OnGames | None = None,
    record: PathLike | None = None,
    record_deals: int = 10,
    workers: int | None = None,
    ray_address: str | None = None,
    journal: PathLike | None = None,
    series: int = 1,
    anchor: str | int | None = None,
) -> Result:
    """Give 2 to 16 policies Elo ratings over `games` games in all, and return a `Result`.

    The deals go round every way to fill a table with as many different policies as it can hold. The intervals come from
    1,000 Bayesian bootstrap samples of the deals. Each policy is credited with half a win, so that one that never wins
    still has a finite rating. The arguments that are not listed are as in `match`.

    Args:
        policies: This is a list, or a dict by name.
        anchor: This policy gets a rating of 0, so that ratings from different tournaments share a scale. Give its name
            or its index. Without it, the ratings have a mean of 0.
    """
    entrants = list(policies.values() if isinstance(policies, Mapping) else policies)
    if isinstance(policies, str) or not 2 <= len(entrants) <= MAX_POLICIES:
        raise ValueError(f"a tournament takes a list of 2 to {MAX_POLICIES} policies")
    names = list(policies) if isinstance(policies, Mapping) else [None] * len(entrants)
    rules = rules_for(entrants, rules)
    options = _Options(progress, record, record_deals, workers, ray_address, journal, series, anchor=anchor)
    lineups = _mixed_tables(len(entrants), rules.num_players, checks.whole_number("seed", seed, 0, checks.MAX_SEED))
    return _contest(entrants, names, rules, lineups, games, seed, options, rated=True)


def coalition_match(
    members: Sequence[AnyPolicy], rivals: Sequence[AnyPolicy], rules: Rules, games: int, seed: int, series: int = 1
) -> tuple[Played, float, tuple[float, float]]:
    """The members sit in a row, and then the rivals, or copies of one.

    Returns the games, and the share of them that any member won, with its 95% interval.
    """
    seats = rules.num_players
    policies = [*members, *rivals]
    lineup = np.arange(seats).clip(max=len(policies) - 1)
    whole = Block(rules, seed, 0, math.ceil(games / (seats * series)), lineup[None], series=series)
    tally = Tally.empty(len(policies), seats)
    for block in whole.split():
        tally.add(deals.play(block, policies))
    wins = [sum(outcome[seats : seats + len(members)]) for outcome in tally.outcomes]
    rate, interval = statistics.rate_and_interval(
        np.bincount(wins, list(tally.outcomes.values())), whole.games_per_deal
    )
    invalid = by_label(distinct_labels(map(name_of, policies)), tally.invalid_rates(policies))
    played = Played(
        rules=rules,
        seed=seed,
        games=whole.deals * whole.games_per_deal,
        truncated=tally.truncated,
        invalid_rates=invalid,
        series=series,
    )
    return played, rate, interval


def _mixed_tables(policies: int, seats: int, seed: int) -> Ints:
    """Every seating, up to rotation, in a random order."""
    if policies >= seats:
        tables = [table for table in itertools.permutations(range(policies), seats) if table[0] == min(table)]
    else:
        tables = [table for table in itertools.product(range(policies), repeat=seats) if len(set(table)) == policies]
    return np.random.default_rng(seed).permutation(tables)


def _contest(
    entrants: list[PolicyLike],
    names: Sequence[str | None],
    rules: Rules,
    lineups: Ints,
    games: int,
    seed: int,
    options: _Options,
    rated: bool,
) -> Result:
    series = series_length(options.series)
    count = -(-checks.whole_number("games", games, 1, MAX_GAMES) // (rules.num_players * series))
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    if len(np.unique(lineups[:count])) < len(entrants):
        raise ValueError(f"{games} games are too few to seat all {len(entrants)} policies")
    policies = [load(entrant, rules) for entrant in entrants]
    labels = distinct_labels(name or name_of(policy) for name, policy in zip(names, policies, strict=True))
    anchor = None if options.anchor is None else index_of_anchor(options.anchor, entrants, labels)
    recorded = 0
    if options.record is not None:
        most = min(MAX_RECORDED_DEALS, MAX_RECORDED_IN_SERIES // series)
        recorded = checks.whole_number("record_deals", options.record_deals, 1, most)
        as_path(options.record).mkdir(parents=True, exist_ok=True)

    judge = _judge_for(options, rules)
    keeps_outcomes = checks.flag("keep_outcomes", options.keep_outcomes)
    if keeps_outcomes and count > MAX_KEPT_DEALS:
        raise ValueError(f"keep_outcomes holds at most {MAX_KEPT_DEALS:,} deals")
    if options.journal is not None and count > journals.MAX_DEALS:
        raise ValueError(f"a journal holds at most {journals.MAX_DEALS:,} deals")

    blocks = Block(rules, seed, 0, count, lineups, recorded, judge, keeps_outcomes, series=series).split()
    tally = Tally.empty(len(policies), rules.num_players)
    with contextlib.nullcontext() if options.journal is None else journals.claim(as_path(options.journal)):
        for part in _played(blocks, policies, options):
            tally.add(part)

    standings = _standings(tally, policies, labels, series, seed if rated else None, anchor)
    by_game = [statistics.Estimate(standings[0].win_rate, standings[0].interval)]
    if series > 1:
        by_game = list(statistics.rates_by_group(tally.by_game, rules.num_players).values())
    shares = np.concatenate(tally.shares).T.copy() if keeps_outcomes else [None]
    adjusted = None
    if judge is not None:
        total, squares = tally.adjusted.tolist()
        interval = statistics.mean_interval(total / count, squares - total**2 / count, count)
        adjusted = Adjusted(statistics.as_share(total / count), interval, judge.name, shares[-1])
    return Result(
        standings=tuple(standings),
        replays=tuple(_save_replays(tally, policies, labels, seed, options)),
        anchor=None if anchor is None else labels[anchor],
        adjusted=adjusted,
        outcomes=shares[0],
        by_game=np.array([each.value for each in by_game]),
        by_game_intervals=np.array([each.interval for each in by_game]),
        by_habit={KINDS[kind]: rate for kind, rate in statistics.rates_by_group(tally.by_habit, series).items()},
        series=series,
        _defaults=tally.defaults,
        rules=rules,
        seed=seed,
        games=count * rules.num_players * series,
        truncated=tally.truncated,
        invalid_rates=by_label(labels, tally.invalid_rates(policies)),
    )


def _judge_for(options: _Options, rules: Rules) -> Judge | None:
    if (
        options.adjust is True
        and options.journal is not None
        and (name := journals.judge_in(options.journal)) in JUDGES
    ):
        return load_judge(unambiguous(str(name)), rules)
    return None if options.adjust is False else load_judge(options.adjust, rules)


def _standings(
    tally: Tally, policies: list[AnyPolicy], labels: list[str], series: int, rating_seed: int | None, anchor: int | None
) -> list[Standing]:
    seats, wins, frequency = statistics.by_policy(tally.outcomes, len(policies))
    games = seats * tally.seats.shape[1] * series
    standings = [
        standing(tally, index, labels[index], statistics.win_interval(wins[:, index], games[:, index], frequency), rate)
        for index, rate in enumerate(tally.invalid_rates(policies))
    ]
    if rating_seed is None:
        return standings
    ratings, ranges = statistics.ratings(seats, wins, frequency, rating_seed, anchor)
    return [
        dataclasses.replace(each, rating=rating, rating_interval=(low, high))
        for each, rating, (low, high) in zip(standings, ratings.tolist(), ranges.tolist(), strict=True)
    ]


def _played(blocks: Iterator[Block], policies: list[AnyPolicy], options: _Options) -> Iterator[Tally]:
    is_on_ray = options.workers is not None or options.ray_address is not None
    if options.journal is not None:
        if is_on_ray:
            raise ValueError("a journal goes with neither workers nor ray_address")
        return journals.play(as_path(options.journal), blocks, policies, options.progress)
    if is_on_ray:
        return deals.play_on_ray(blocks, policies, options.workers, options.ray_address, options.progress)
    return (deals.play(block, policies, options.progress) for block in blocks)


def _save_replays(
    tally: Tally, policies: list[AnyPolicy], labels: list[str], seed: int, options: _Options
) -> Iterator[Recording]:
    """As many as can be written. A match with a journal keeps those that it saved before."""
    if options.record is None:
        return
    recorded = sorted(tally.games, key=lambda each: each.deal)
    # A policy with neither a digest nor a name of its own is known only within these games, or within their journal.
    journal = options.journal and os.path.realpath(options.journal)
    games = [each.game for each in recorded if not journal or each.deal == recorded[0].deal]
    of_these_games = digest_of([journal, [[event.id for event in game.events()] for game in games]])
    infos = map(info_of, policies)
    digests = [digest_beside_name(info) if info.digest or info.chosen_name else of_these_games for info in infos]
    replays = (each.replay(labels, digests, f"{seed}/{each.deal}" if options.series > 1 else None) for each in recorded)
    paths = save_numbered(replays, options.record, reuse=options.journal is not None)
    with side_output("a replay"):
        for path, each in zip(paths, recorded, strict=True):
            yield Recording(path, None if each.game.winner is None else each.lineup[each.game.winner])
