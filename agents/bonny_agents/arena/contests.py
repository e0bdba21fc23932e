"""`match` and `tournament`."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bonny_agents.arena import deals, statistics
from bonny_agents.arena.results import Recording, Result, standing
from bonny_agents.arena.tally import Ints, Tally
from bonny_agents.policies.loading import distinct_labels, load, stored_rules
from bonny_env import Rules
from bonny_env.formats.files import as_path, side_output
from bonny_env.policy import PolicyLike, name_of
from bonny_env.replay import Replay, save_numbered
from bonny_env.rules import as_rules
from bonny_env.support import checks

MAX_GAMES = 10**10
MAX_POLICIES = 16
MAX_RECORDED_DEALS = 1000


class _Options(NamedTuple):
    progress: deals.OnGames | None
    record: str | os.PathLike[str] | None
    record_deals: int
    workers: int | None
    ray_address: str | None


def match(
    a: PolicyLike,
    b: PolicyLike,
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: deals.OnGames | None = None,
    record: str | os.PathLike[str] | None = None,
    record_deals: int = 10,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Result:
    """One `a` against copies of `b`. Each deal is played with `a` in every seat, on the same luck.

    Args:
        a, b: whatever `load` takes.
        rules: by default those of the first policy that was made for rules other than `Rules()`.
        games: rounds up to whole deals.
        progress: called with the number of games that have just ended.
        record: a folder for replays of the first `record_deals` deals.
        workers: share the deals among this many Ray workers, on the cluster at `ray_address` or else a local one.
    """
    rules, options = rules_for([a, b], rules), _Options(progress, record, record_deals, workers, ray_address)
    lineups = np.array([[0] + [1] * (rules.num_players - 1)])
    return _contest([a, b], [None, None], rules, lineups, games, seed, options, rated=False)


def tournament(
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike],
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: deals.OnGames | None = None,
    record: str | os.PathLike[str] | None = None,
    record_deals: int = 10,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Result:
    """Rate 2 to 16 policies, given as a list or by name, over `games` games in all. The rest is as in `match`.

    The deals go round every way to fill a table with as many different policies as it can hold.
    """
    entrants = list(policies.values() if isinstance(policies, Mapping) else policies)
    if isinstance(policies, str) or not 2 <= len(entrants) <= MAX_POLICIES:
        raise ValueError(f"a tournament takes a list of 2 to {MAX_POLICIES} policies")
    names = list(policies) if isinstance(policies, Mapping) else [None] * len(entrants)
    rules, options = rules_for(entrants, rules), _Options(progress, record, record_deals, workers, ray_address)
    lineups = _mixed_tables(len(entrants), rules.num_players, checks.whole_number("seed", seed, 0, checks.MAX_SEED))
    return _contest(entrants, names, rules, lineups, games, seed, options, rated=True)


def rules_for(policies: Sequence[PolicyLike], rules: Rules | None = None) -> Rules:
    """`rules`, or else the first that a policy has and that are not the defaults, or else the defaults."""
    special = (own for own in map(stored_rules, policies) if own not in (None, Rules()))
    return as_rules(rules if rules is not None else next(special, None))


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
    count = -(-checks.whole_number("games", games, 1, MAX_GAMES) // rules.num_players)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    if len(np.unique(lineups[:count])) < len(entrants):
        raise ValueError(f"{games} games are too few to seat all {len(entrants)} policies")
    policies = [load(entrant, rules) for entrant in entrants]
    labels = distinct_labels(name or name_of(policy) for name, policy in zip(names, policies, strict=True))
    recorded = 0
    if options.record is not None:
        recorded = checks.whole_number("record_deals", options.record_deals, 1, MAX_RECORDED_DEALS)
        as_path(options.record).mkdir(parents=True, exist_ok=True)

    blocks = deals.blocks(rules, seed, count, lineups, recorded)
    parts: Iterator[Tally]
    if options.workers is None and options.ray_address is None:
        parts = (deals.play(block, policies, options.progress) for block in blocks)
    else:
        from bonny_agents.arena.sharding import play_on_ray

        parts = play_on_ray(blocks, policies, options.workers, options.ray_address, options.progress)
    tally = Tally.empty(len(policies), rules.num_players)
    for part in parts:
        tally.add(part)
    replays = () if options.record is None else tuple(_save_replays(options.record, tally, labels))

    seats, wins, frequency = statistics.by_policy(tally.outcomes, len(policies))
    standings = [
        standing(
            tally, index, label, statistics.win_interval(wins[:, index], seats[:, index] * rules.num_players, frequency)
        )
        for index, label in enumerate(labels)
    ]
    if rated:
        ratings, intervals = statistics.ratings(seats, wins, frequency, seed)
        standings = [
            dataclasses.replace(each, rating=rating, rating_interval=(low, high))
            for each, rating, (low, high) in zip(standings, ratings.tolist(), intervals.tolist(), strict=True)
        ]
    return Result(rules, seed, count * rules.num_players, tally.truncated, tuple(standings), replays)


def _save_replays(folder: str | os.PathLike[str], tally: Tally, labels: list[str]) -> Iterator[Recording]:
    """As many as can be written."""
    recorded = [(game, seating) for _, game, seating in sorted(tally.games, key=lambda each: each[0])]
    replays = (Replay.of(game, [labels[policy] for policy in seating]) for game, seating in recorded)
    with side_output("a replay"):
        for path, (game, seating) in zip(save_numbered(replays, folder), recorded, strict=True):
            yield Recording(path, None if game.winner is None else seating[game.winner])
