"""`payoffs`: the game whose strategies are whole policies, which is known as the empirical game or the meta-game."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.conditions import Played, by_label
from bonny_agents.arena.contests import MAX_GAMES
from bonny_agents.arena.lineups import rules_for
from bonny_agents.arena.luck.move_luck import is_dealt_evenly
from bonny_agents.arena.play import many_seatings
from bonny_agents.arena.play.deals import OnGames
from bonny_agents.policies.loading import load
from bonny_env import Rules
from bonny_env.policy import PolicyLike, name_of
from bonny_env.support import Doubles, Ints, Mask, checks, distinct_labels

#: The number of policies to the power of the number of players.
MAX_SEATINGS = 100_000
#: A longer table is not printed.
_SHOWN = 32


@dataclass(frozen=True, eq=False)
class Payoffs(Played):
    """`payoffs` returns this for P policies at a table of n. An index has the policy in each seat, from seat 0."""

    #: These name the policies.
    names: tuple[str, ...]
    #: This has the shape `(P,) * n + (n,)`. The last index is the seat whose win rate it is.
    win_rates: Doubles
    #: This is shaped as `win_rates`, with a last axis of 2. Each interval is 95% by itself.
    intervals: Doubles

    @property
    def by_seat(self) -> list[Doubles]:
        """This lists a table of win rates for each seat."""
        return list(np.moveaxis(self.win_rates, -1, 0).copy())

    @property
    def rewards(self) -> Doubles:
        """This is shaped as `win_rates`, and has the mean rewards that the envs pay. Those of a seating sum to 0."""
        lost = self.win_rates.sum(axis=-1, keepdims=True) - self.win_rates
        rewards: Doubles = self.win_rates - lost / (self.rules.num_players - 1)
        rewards[..., -1] = -rewards[..., :-1].sum(axis=-1)  # to the last bit, which solvers check
        return rewards

    @property
    def rewards_by_seat(self) -> list[Doubles]:
        """This lists a table of rewards for each seat, as OpenSpiel's meta-solvers take them."""
        return list(np.moveaxis(self.rewards, -1, 0).copy())

    def __str__(self) -> str:
        shown = [
            ", ".join(
                f"{self.names[each]} {rate:.1%}" for each, rate in zip(seating, self.win_rates[seating], strict=True)
            )
            for seating in (np.ndindex(self.truncated.shape) if self.truncated.size <= _SHOWN else ())
        ]
        return "\n".join([*shown, self._table_footer("seating", self.intervals - self.win_rates[..., None])])


def payoffs(
    policies: Sequence[PolicyLike] | Mapping[str, PolicyLike],
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    progress: OnGames | None = None,
) -> Payoffs:
    """Play every way to seat these policies, copies included, on the same deals, and return `Payoffs`.

    There may be 100,000 seatings. That is 316 policies with two players, 46 with three, 17 with four and 10 with five.

    Seatings that differ only by a rotation share their games, unless the rules fix `first_player` or deal unequal
    hands. P policies at n seats therefore take about `P**n * games / n` games. Memory does not grow with `games`.

    Args:
        policies: This is a list, or a dict by name.
        games: Each seating has so many, rounded up to whole deals.
        rules, seed, progress: These are as in `match`.
    """
    is_one = isinstance(policies, str) or not isinstance(policies, Iterable)
    entrants = [] if is_one else list(policies.values() if isinstance(policies, Mapping) else policies)
    if not entrants:
        raise ValueError(f"payoffs takes a list of policies, not {checks.shown(policies)}")
    rules, seed = rules_for(entrants, rules), checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    seats, shape = rules.num_players, (len(entrants),) * rules.num_players
    if len(entrants) ** seats > MAX_SEATINGS:
        most = int((MAX_SEATINGS + 0.5) ** (1 / seats))
        raise ValueError(
            f"payoffs plays at most {MAX_SEATINGS:,} seatings, which with {seats} players is {most} policies, "
            f"and got {len(entrants)}"
        )
    turns = seats if is_dealt_evenly(rules, None) else 1
    deals = -(-checks.whole_number("games", games, 1, MAX_GAMES) // turns)
    loaded = [load(each, rules) for each in entrants]
    labels = distinct_labels(policies if isinstance(policies, Mapping) else map(name_of, loaded))

    played = _up_to_rotation(shape, turns)
    seating = many_seatings.seating_for(loaded, rules, deals * len(played), turns)
    alike = _alike_chairs(played, turns)
    deals_by_wins, won = np.zeros((len(played), seats, turns + 1), np.int64), np.zeros(len(played), np.int64)
    for indices, wins in many_seatings.play(seating, played, deals, seed, turns, progress):
        np.add.at(deals_by_wins, (indices[:, None], np.arange(seats), (alike[indices] * wins[:, None]).sum(axis=2)), 1)
        np.add.at(won, indices, wins.sum(axis=1))

    rates, intervals = np.empty((len(played), seats)), np.empty((len(played), seats, 2))
    for at in np.ndindex(rates.shape):
        rates[at], intervals[at] = statistics.rate_and_interval(deals_by_wins[at], turns * alike[at].sum())
    all_rates, all_intervals, truncated = np.empty((*shape, seats)), np.empty((*shape, seats, 2)), np.empty(shape, int)
    for turned in range(turns):
        cells = tuple(np.roll(played, turned, axis=1).T)
        all_rates[cells], all_intervals[cells] = np.roll(rates, turned, axis=1), np.roll(intervals, turned, axis=1)
        truncated[cells] = deals * turns - won
    return Payoffs(
        tuple(labels),
        all_rates,
        all_intervals,
        rules=rules,
        seed=seed,
        games=deals * turns,
        truncated=truncated,
        invalid_rates=by_label(labels, (player.invalid_rate for player in seating.players)),
    )


def _up_to_rotation(shape: tuple[int, ...], turns: int) -> Ints:
    """(seatings, seats): the first of each set that the first `turns` rotations turn into each other."""
    every = np.indices(shape).reshape(len(shape), -1)
    numbers = [np.ravel_multi_index(tuple(np.roll(every, turned, axis=0)), shape) for turned in range(turns)]
    return np.asarray(every.T[numbers[0] == np.min(numbers, axis=0)])


def _alike_chairs(played: Ints, turns: int) -> Mask:
    """(seatings, seats, seats): whether a rotation that leaves the seating as it is takes one chair to the other."""
    chairs = np.eye(played.shape[1], dtype=bool)
    return np.logical_or.reduce(  # type: ignore[no-any-return]
        [
            (np.roll(played, turned, axis=1) == played).all(axis=1)[:, None, None] & np.roll(chairs, turned, axis=1)
            for turned in range(turns)
        ]
    )
