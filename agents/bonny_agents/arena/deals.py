"""Plays deals: each one once from every seat, on the same luck, and always to its end."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from bonny_agents.arena import kernels
from bonny_agents.policies.bots import GreedyBot, HeuristicBot, RandomBot
from bonny_env import BatchEnv, BatchStep, Game, Policy, Rules, observation
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import STARTING_COINS
from bonny_env.engine.layout import VIEW
from bonny_env.policy import ask
from bonny_env.support.threads import available_cores, run_rows

Ints = NDArray[np.int64]
#: Called with the number of games that have just ended.
Progress = Callable[[int], object]

#: Float32 products depend on the batch size, so deals are played in blocks of a fixed size, each with
#: generators of its own. A result is then the same however the blocks are shared out.
BLOCK = 65_536
#: Games in play at once. Each row plays a fixed number of deals in turn, so short games are not favoured.
ROWS = 8192
#: Sets the arena's luck apart from that of a training run with the same seed.
_ARENA = 0xA2E7A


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


@dataclass
class Tally:
    """What has happened so far. Its size does not grow with the number of games."""

    #: For each policy, how often it played each action and met a bust; its net coins; and its time in `act`.
    counts: Ints
    coins: Ints
    seconds: NDArray[np.float64]
    decisions: Ints
    #: For each policy, games and wins by its place in the order of play.
    seats: Ints
    wins: Ints
    truncated: int = 0
    #: How many deals had each outcome: the lineup, followed by the wins of each of its members.
    outcomes: Counter[tuple[int, ...]] = field(default_factory=Counter)
    #: Recorded games, each after its deal's number and before the policy in each seat.
    games: list[tuple[int, Game, list[int]]] = field(default_factory=list)

    @classmethod
    def empty(cls, policies: int, seats: int) -> Tally:
        def zeros(*shape: int) -> Ints:
            return np.zeros((policies, *shape), np.int64)

        return cls(zeros(NUM_ACTIONS + 1), zeros(), np.zeros(policies), zeros(), zeros(seats), zeros(seats))

    def add(self, other: Tally) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


def blocks(rules: Rules, seed: int, deals: int, lineups: Ints, recorded: int = 0) -> Iterator[Block]:
    for index, first in enumerate(range(0, deals, BLOCK)):
        turned = np.roll(lineups, -first, axis=0)
        yield Block(rules, seed, index, min(BLOCK, deals - first), turned, recorded if index == 0 else 0)


def play(block: Block, policies: Sequence[Policy], progress: Progress | None = None) -> Tally:
    seats = block.rules.num_players
    tally = Tally.empty(len(policies), seats)
    lineups = block.lineups[np.arange(block.deals) % len(block.lineups)]
    wins = np.zeros((block.deals, seats), np.int64)  # by place in the lineup
    # Between bots, most of the work is the arena's own, so the rotations run side by side.
    # Other policies need not be thread-safe.
    side_by_side = block.deals >= ROWS and all(type(each) in (RandomBot, GreedyBot, HeuristicBot) for each in policies)
    threads = max(1, available_cores() // seats) if side_by_side else available_cores()
    sittings = [
        _Sitting(block, policies, np.roll(lineups, rotation, axis=1), rotation, threads) for rotation in range(seats)
    ]
    if side_by_side:
        with ThreadPoolExecutor(available_cores()) as pool:
            results = list(pool.map(_Sitting.play, sittings))
        if progress:
            progress(block.deals * seats)
    else:
        # BLAS threads gain little on small networks, and on a busy machine they wait for each other.
        with threadpool_limits(1, "blas"):
            results = [sitting.play(progress) for sitting in sittings]
    for rotation, winners in enumerate(results):
        tally.add(sittings[rotation].tally)
        won = np.flatnonzero(winners >= 0)
        wins[won, (winners[won] - rotation) % seats] += 1
    outcomes = np.concatenate([lineups, wins], axis=1)
    base = max(len(policies), seats + 1)
    _, firsts, counts = np.unique(outcomes @ base ** np.arange(2 * seats), return_index=True, return_counts=True)
    tally.outcomes.update(dict(zip(map(tuple, outcomes[firsts].tolist()), counts.tolist(), strict=True)))
    return tally


class _Sitting:
    """A block's deals with the table in one rotation."""

    def __init__(self, block: Block, policies: Sequence[Policy], seatings: Ints, rotation: int, threads: int) -> None:
        self.block, self.policies, self.seatings, self.threads = block, policies, seatings, threads
        self.tally = Tally.empty(len(policies), block.rules.num_players)
        self.rngs = [
            np.random.default_rng([_ARENA, block.seed, block.index, 1 + rotation, each])
            for each in range(len(policies))
        ]
        self.rows = rows = min(ROWS, block.deals)
        luck = np.random.default_rng([_ARENA, block.seed, block.index])  # the same in every rotation
        self.batch = BatchEnv(rows, block.rules, seed=int(luck.integers(2**63)), threads=threads)
        self.deal = np.arange(rows)
        self.seating = seatings[:rows].copy()
        self.live = np.ones(rows, bool)
        # For each deal: the seat that started, and each seat's final coins as a share of the target.
        self.starters = np.empty(block.deals, np.int64)
        self.purses = np.empty(seatings.shape, np.float32)

    def play(self, progress: Progress | None = None) -> Ints:
        """The winning seat of each deal, or -1 where it was truncated."""
        out = self.batch.reset()
        views = np.frombuffer(out.observation.data, VIEW)
        self.starters[: self.rows] = out.to_act
        recorded = [
            Game(self.block.rules, int(self.batch.game(row).to_dict()["luck"]["seed"]), record=True)
            for row in range(min(self.block.recorded, self.rows))
        ]
        self.tally.games += [(row, game, self.seating[row].tolist()) for row, game in enumerate(recorded)]
        while self.live.any():
            actions = self.choose(out)
            kernels.tally(views, out.to_act, self.seating, self.live, actions, self.tally.counts)
            for game, action in zip(recorded, actions, strict=False):
                if not game.is_over:
                    game.step(action)
            self.batch.step(actions, where=self.live, out=out)
            ended = out.terminated | out.truncated
            if ended.any():
                self.note_endings(out, ended)
                if progress:
                    progress(int(ended.sum()))
        return self.score()

    def choose(self, out: BatchStep) -> Ints:
        asked, actions = np.empty(self.rows, np.int8), np.zeros(self.rows, np.int64)
        run_rows(
            kernels.route,
            self.rows,
            self.threads,
            out.action_mask,
            out.to_act,
            self.seating,
            self.live,
            asked,
            actions,
            min_rows=4096,
        )
        for index, policy in enumerate(self.policies):
            rows = np.flatnonzero(asked == index)
            if len(rows):
                seen, legal = out.observation.take(rows, axis=0), out.action_mask.take(rows, axis=0)
                start = time.perf_counter()
                actions[rows] = ask(policy, seen, legal, self.rngs[index], self.block.rules)
                self.tally.seconds[index] += time.perf_counter() - start
                self.tally.decisions[index] += len(rows)
        return actions

    def note_endings(self, out: BatchStep, ended: NDArray[np.bool_]) -> None:
        """Keep how these games ended, and move their rows on to their next deals."""
        rows = np.flatnonzero(ended)
        ending = observation.fields(self.batch.observe(0, final=True, where=ended))
        self.purses[self.deal[rows]] = ending["seats"]["coins"][:, : self.block.rules.num_players]
        self.deal[rows] += self.rows
        self.live[rows] = self.deal[rows] < self.block.deals
        rows = rows[self.live[rows]]
        self.seating[rows], self.starters[self.deal[rows]] = self.seatings[self.deal[rows]], out.to_act[rows]

    def score(self) -> Ints:
        rules, tally = self.block.rules, self.tally
        coins = np.rint(self.purses * rules.target_coins).astype(np.int64)
        won = coins == rules.target_coins
        places = (np.arange(rules.num_players) - self.starters[:, None]) % rules.num_players
        np.add.at(tally.seats, (self.seatings, places), 1)
        np.add.at(tally.wins, (self.seatings[won], places[won]), 1)
        np.add.at(tally.coins, self.seatings, coins - STARTING_COINS)
        tally.truncated += self.block.deals - int(won.sum())
        return np.where(won.any(axis=1), won.argmax(axis=1), -1)
