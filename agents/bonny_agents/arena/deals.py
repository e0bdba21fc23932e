"""Plays deals: each one once from every seat, on the same luck, and always to its end."""

from __future__ import annotations

import dataclasses
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bonny_agents.arena.judge import Judge
from bonny_agents.arena.luck import luck_of
from bonny_agents.arena.tally import Ints, Tally
from bonny_agents.policies.text import TextPolicy
from bonny_env import Game, Rules
from bonny_env.components import STARTING_COINS
from bonny_env.engine import Rows, States, take
from bonny_env.policy import AnyPolicy
from bonny_env.seating import GAME_OVER, Pace, Seating
from bonny_env.support.threads import available_cores

#: Called with the number of games that have just ended.
OnGames = Callable[[int], object]

#: Float32 products depend on the batch size, so deals are played in blocks of a fixed size, each with
#: generators of its own. A result is then the same however the blocks are shared out.
BLOCK = 65_536
#: Games in play at once. Each row plays a fixed number of deals in turn, so short games are not favoured.
ROWS = 8192
#: Sets the arena's luck apart from that of a training run with the same seed.
_ARENA = 0xA2E7A
#: A compiled bot is asked in Python, where its time can be taken, at one move in this many.
_TIMED_EVERY = 32
#: Within this many, every policy of a large block has been asked.
_FIRST_ACTIONS = 4
_JUDGED_AT_ONCE = 256


@dataclass(frozen=True)
class Block:
    """Some deals, and who plays them: all that a worker needs."""

    rules: Rules
    seed: int
    index: int
    deals: int
    #: (kinds of table, num_players): the policy in each seat, before the table is rotated. Deals take turns.
    lineups: Ints
    #: How many of its first deals to record.
    recorded: int = 0
    #: With one, luck is measured.
    judge: Judge | None = None
    #: Whether to keep the first policy's share of each deal.
    keeps_outcomes: bool = False
    #: Where it is a part of the block with this index, the number of its first deal in that.
    first: int | None = None

    def parts(self, size: int) -> Iterator[Block]:
        """The same deals, with the same luck. Each part has its own generators for the policies."""
        for first in range(0, self.deals, size):
            count, lineups = min(size, self.deals - first), np.roll(self.lineups, -first, axis=0)
            recorded = min(max(self.recorded - first, 0), count)
            yield dataclasses.replace(self, deals=count, lineups=lineups, recorded=recorded, first=first)


def blocks(rules: Rules, seed: int, deals: int, lineups: Ints, recorded: int = 0, **options: Any) -> Iterator[Block]:
    for index, first in enumerate(range(0, deals, BLOCK)):
        turned = np.roll(lineups, -first, axis=0)
        yield Block(rules, seed, index, min(BLOCK, deals - first), turned, recorded if index == 0 else 0, **options)


def play(block: Block, policies: Sequence[AnyPolicy], progress: OnGames | None = None) -> Tally:
    seats = block.rules.num_players
    lineups = block.lineups[np.arange(block.deals) % len(block.lineups)]
    is_large = block.deals >= ROWS // 8 or block.judge is not None
    side_by_side = is_large and all(map(_is_thread_safe, policies))
    threads = max(1, available_cores() // seats) if side_by_side else available_cores()
    asked_before = text_counts(policies)
    rotations = [_Rotation(block, policies, lineups, turned, threads) for turned in range(seats)]
    # BLAS threads gain little on small networks, and on a busy machine they wait for each other.
    with threadpool_limits(1, "blas"):
        for ended in _side_by_side(rotations) if side_by_side else itertools.chain(*map(_Rotation.play, rotations)):
            if progress and ended:
                progress(ended)

    tally = Tally.empty(len(policies), seats)
    wins = np.zeros((block.deals, seats), np.int64)  # by place in the lineup
    for turned, rotation in enumerate(rotations):
        tally.add(rotation.tally())
        wins += np.roll(rotation.won, -turned, axis=1)
    _count_outcomes(tally, np.concatenate([lineups, wins], axis=1))
    tally.defaults = text_counts(policies) - asked_before
    shares = np.column_stack([wins[:, 0], wins.sum(axis=1)]) / seats
    if block.judge is not None:  # the set-up's luck cancels, since the first policy meets it from every seat
        luck = np.mean([rotation.luck[:, turned] for turned, rotation in enumerate(rotations)], axis=0)
        adjusted = shares[:, 0] - luck
        tally.adjusted = np.array([adjusted.sum(), adjusted @ adjusted])
        shares = np.column_stack([shares, adjusted])
    if block.keeps_outcomes:
        tally.shares.append(shares)
    return tally


def text_counts(policies: Sequence[AnyPolicy]) -> Ints:
    """Both from the policy itself, which may sit in several chairs."""
    return np.array(
        [(each.defaults_played, each.choices) if isinstance(each, TextPolicy) else (0, 0) for each in policies]
    )


def invalid_rates(names: Sequence[str], policies: Sequence[AnyPolicy], before: Ints) -> dict[str, float]:
    """Of each `TextPolicy`, since `text_counts` gave `before`."""
    counted = zip(names, policies, (text_counts(policies) - before).tolist(), strict=True)
    return {name: bad / max(asked, 1) for name, each, (bad, asked) in counted if isinstance(each, TextPolicy)}


def _is_thread_safe(policy: AnyPolicy) -> bool:
    """Only Bonny's own classes are known to be, and not their subclasses."""
    return type(policy).__module__.startswith("bonny_") and getattr(policy, "is_thread_safe", False)


def _count_outcomes(tally: Tally, outcomes: Ints) -> None:
    keys = np.ravel_multi_index(tuple(outcomes.T), tuple(outcomes.max(axis=0) + 1))  # quicker to sort than rows
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    for outcome, count in zip(outcomes[firsts].tolist(), counts.tolist(), strict=True):
        tally.outcomes[tuple(outcome)] += count


def _side_by_side(rotations: list[_Rotation]) -> Iterator[int]:
    """Play each on a thread. This one only reports, so Ctrl-C reaches it at once."""
    stop, reported, plays = threading.Event(), 0, [rotation.play() for rotation in rotations]
    for _ in itertools.islice(plays[0], _FIRST_ACTIONS):  # compiling cannot be stopped on another thread
        pass
    with ThreadPoolExecutor(available_cores()) as pool:
        try:
            pending = {pool.submit(any, (stop.is_set() for _ in play)) for play in plays}
            while pending:
                done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                ended = sum(rotation.ended for rotation in rotations)
                yield ended - reported
                reported = ended
        finally:
            stop.set()


class _Rotation:
    """A block's deals, with every lineup turned by some seats."""

    def __init__(self, block: Block, policies: Sequence[AnyPolicy], lineups: Ints, turned: int, threads: int) -> None:
        self._block, self._policies, self._threads = block, policies, threads
        self._sitters = np.roll(lineups, turned, axis=1)
        key = [_ARENA, block.seed, block.index]
        part = [] if block.first is None else [1 + block.first]
        self._rngs = [np.random.default_rng([*key, 1 + turned, index, *part]) for index in range(len(policies))]
        self._seed = int(np.random.default_rng(key).integers(2**63))  # the same in every rotation
        #: Games so far.
        self.ended = 0
        #: For each deal: the seat that started, and for each seat its final coins and whether it won.
        self._starters = np.empty(block.deals, np.int64)
        self._coins = np.empty(lineups.shape, np.int64)
        self.won = np.empty(lineups.shape, bool)
        self.luck = np.zeros(lineups.shape)
        self._tally = Tally.empty(len(policies), block.rules.num_players)

    def play(self) -> Iterator[int]:
        """After each action in all games, the number of games that it ended."""
        block, first = self._block, self._block.first or 0
        games = Rows(block.rules, min(ROWS, block.deals), self._seed, self._threads)
        seating, live = Seating(games, self._policies, Pace.ACTION), games.every
        deals = games.every.copy()  # the one in each row
        self._begin(seating, live, deals)
        recorded = [Game(block.rules, int(seed), record=True) for seed in games.games["seed"][: block.recorded]]
        for action in itertools.count():
            if not len(live):
                break
            seating.choose(live, self._rngs)
            for game, chosen in zip(recorded, seating.actions, strict=False):
                if not game.is_over:
                    game.step(chosen)
            is_timed = action % _TIMED_EVERY == 0 or not all(player.decisions for player in seating.players)
            before = (take(games.games, live), seating.actions[live]) if block.judge else None
            seating.move(live, ask_all=is_timed)
            if before:
                yield from self._note_luck(deals[live], *before, take(games.games, live))
            ended = live[seating.asked[live] == GAME_OVER]
            if len(ended):
                self._note_endings(games, ended, deals[ended])
                deals[ended] += len(games)
                again = ended[deals[ended] < block.deals]
                self._begin(seating, again, deals[again])
                live = live if len(again) == len(ended) else live[deals[live] < block.deals]
            yield len(ended)
        self._tally.games += [(first + deal, game, self._sitters[deal].tolist()) for deal, game in enumerate(recorded)]
        self._tally.counts += seating.counts
        self._tally.seconds += [player.seconds for player in seating.players]
        self._tally.decisions += [player.decisions for player in seating.players]

    def tally(self) -> Tally:
        """Once, after `play`."""
        tally, seats = self._tally, self._block.rules.num_players
        places = (np.arange(seats) - self._starters[:, None]) % seats
        np.add.at(tally.seats, (self._sitters, places), 1)
        np.add.at(tally.wins, (self._sitters[self.won], places[self.won]), 1)
        np.add.at(tally.coins, self._sitters, self._coins - STARTING_COINS)
        tally.truncated += self._block.deals - int(self.won.sum())
        return tally

    def _begin(self, seating: Seating, rows: Ints, deals: Ints) -> None:
        games = seating.games
        episodes, places = np.divmod((self._block.first or 0) + deals, ROWS)
        games.deal(rows, games.seeds_at(places, episodes))
        self._starters[deals] = games.games["to_act"][rows]
        seating.seat(rows, self._sitters[deals])

    def _note_luck(self, deals: Ints, before: States, actions: Ints, after: States) -> Iterator[int]:
        """Some games at a time, so that it can be stopped."""
        assert self._block.judge is not None
        for first in range(0, len(deals), _JUDGED_AT_ONCE):
            part, seats = slice(first, first + _JUDGED_AT_ONCE), self._block.rules.num_players
            self.luck[deals[part]] += luck_of(before[part], actions[part], after[part], self._block.judge, seats)
            yield 0

    def _note_endings(self, games: Rows, rows: Ints, deals: Ints) -> None:
        seats = self._block.rules.num_players
        self._coins[deals] = games.games["coins"][rows, :seats]
        self.won[deals] = games.games["winner"][rows, None] == np.arange(seats)
        self.ended += len(rows)
