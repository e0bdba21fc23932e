"""Plays a block's deals in one rotation of the table, and counts what happens."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents.arena.luck.move_luck import luck_of
from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.tally import RecordedGame, Tally
from bonny_env import Game
from bonny_env.components import Phase
from bonny_env.engine import GameBatch, Positions
from bonny_env.policy import AnyPolicy, PolicyInfo, info_of, reads_events
from bonny_env.seating import BUSTS, GAME_OVER, Pace, Seating, invalid_rate_of
from bonny_env.support import Array, Ints

#: Games in play at once. Each row plays a fixed number of deals in turn, so short games are not favoured.
ROWS = 8192
#: Fewer where a policy reads events, since each row then keeps a log of them, and a state for each seat.
ROWS_WITH_EVENTS = 2048
#: Sets the arena's games apart from those of a training run with the same seed.
ARENA = 0xA2E7A
#: A compiled bot is asked in Python, where its time can be taken, at one move in this many.
_TIMED_EVERY = 32
_JUDGED_AT_ONCE = 256


def seeds_of(batch: GameBatch, seed: int, block: int, deals: Ints) -> Array:
    """Those of some deals of a block, in any contest with this seed."""
    episodes, places = np.divmod(deals, ROWS)
    return batch.seeds_at(places, episodes, _block_seed(seed, block))


@functools.lru_cache(maxsize=16)
def _block_seed(seed: int, block: int) -> int:
    return int(np.random.default_rng([ARENA, seed, block]).integers(2**63))


class Rotation:
    """A block's deals, with every lineup turned by some seats."""

    def __init__(
        self, block: Block, policies: Sequence[AnyPolicy], turned: int, threads: int = 1, apart: bool = False
    ) -> None:
        self._block, self._policies, self._threads = block, policies, threads
        lineups = block.lineup_of_each_deal()
        self._seated = np.roll(lineups, turned, axis=1)
        key = [ARENA, block.seed, block.index]
        part = [] if block.first is None else [1 + block.first]
        self._rngs = [np.random.default_rng([*key, 1 + turned, index, *part]) for index in range(len(policies))]
        #: Games so far.
        self.ended = 0
        #: For each deal: the seat that started, and for each seat its final coins and whether it won.
        self._starters = np.empty(block.deals, np.int64)
        self._coins = np.empty(lineups.shape, np.int64)
        self.won = np.empty(lineups.shape, bool)
        self.luck = np.zeros(lineups.shape)
        #: If the block keeps them, each deal's actions.
        self.moves = [bytearray() for _ in range(block.deals * block.keeps_moves)]
        #: For each deal and seat, as `Player.defaults`.
        self._defaults = np.zeros((*lineups.shape, 2), np.int64)
        #: What the seating counts over all deals. With `apart`, the actions are counted here for each deal.
        self._overall = Tally.empty(len(policies), block.rules.num_players)
        self._counts = np.zeros((block.deals, *self._overall.counts.shape), np.int64) if apart else None
        self._recorded: list[Game] = []

    def play(self) -> Iterator[int]:
        """After each action in all games, the number of games that it ended."""
        block = self._block
        rows = min(ROWS, ROWS_WITH_EVENTS) if any(map(reads_events, self._policies)) else ROWS
        batch = GameBatch(block.rules, min(rows, block.deals), 0, self._threads)
        seating, games, live = Seating(batch, self._policies, Pace.ACTION), batch.games, batch.every
        deals = batch.every.copy()  # the one in each row
        self._begin(seating, live, deals)
        self._recorded = [Game(block.rules, int(seed), record=True) for seed in games.seeds[: block.recorded]]
        for action in itertools.count():
            if not len(live):
                break
            self._choose(seating, live, deals)
            for game, chosen in zip(self._recorded, seating.actions, strict=False):
                if not game.is_over:
                    game.step(chosen)
            is_timed = action % _TIMED_EVERY == 0 or not all(player.decisions for player in seating.players)
            before = (games[live], seating.actions[live]) if block.judge else None
            seating.move(live, ask_all=is_timed)
            if before:
                yield from self._note_luck(deals[live], *before, games[live])
            ended = live[seating.asked[live] == GAME_OVER]
            if len(ended):
                self._note_endings(seating, ended, deals[ended])
                deals[ended] += len(games)
                again = ended[deals[ended] < block.deals]
                self._begin(seating, again, deals[again])
                live = live if len(again) == len(ended) else live[deals[live] < block.deals]
            yield len(ended)
        if self._counts is None:
            self._overall.counts += seating.counts
        self._overall.seconds += [player.seconds for player in seating.players]
        self._overall.decisions += [player.decisions for player in seating.players]

    def tally(self, deals: slice) -> Tally:
        """After `play`: of all deals, or with `apart` of any."""
        seats, lineup, won = self._block.rules.num_players, self._seated[deals], self.won[deals]
        tally = Tally.empty(len(self._policies), seats)
        if deals.start == 0:
            tally.add(self._overall)
        if self._counts is not None:
            tally.counts += self._counts[deals].sum(axis=0)
        places = (np.arange(seats) - self._starters[deals, None]) % seats
        np.add.at(tally.seats, (lineup, places), 1)
        np.add.at(tally.wins, (lineup[won], places[won]), 1)
        np.add.at(tally.coins, lineup, self._coins[deals] - self._block.rules.starting_coins)
        if self._defaults[deals].any():
            np.add.at(tally.defaults, lineup, self._defaults[deals])
        tally.truncated += len(won) - int(won.sum())
        tally.games += map(self._recording, range(len(self._recorded))[deals])
        return tally

    @functools.cached_property
    def _infos(self) -> list[PolicyInfo]:
        return [info_of(policy) for policy in self._policies]

    def _recording(self, deal: int) -> RecordedGame:
        lineup = self._seated[deal].tolist()
        rates = [
            invalid_rate_of(self._infos[policy], defaults)
            for policy, defaults in zip(lineup, self._defaults[deal], strict=True)
        ]
        return RecordedGame((self._block.first or 0) + deal, self._recorded[deal], lineup, rates)

    def _choose(self, seating: Seating, live: Ints, deals: Ints) -> None:
        """Get the live rows' actions, and count what the seating does not."""
        games = seating.games
        seating.ask_each(live, self._rngs)
        if self.moves:
            for deal, action in zip(deals[live], seating.actions[live], strict=True):
                self.moves[deal].append(action)
        if self._counts is not None:
            movers = self._seated[deals[live], games.to_act[live]]
            self._counts[deals[live], movers, seating.actions[live]] += 1
            self._counts[deals[live], movers, BUSTS] += games.phase[live] == Phase.BUST

    def _begin(self, seating: Seating, rows: Ints, deals: Ints) -> None:
        block = self._block
        seeds = seeds_of(seating.batch, block.seed, block.index, (block.first or 0) + deals)
        seating.start(rows, self._seated[deals], seeds)
        self._starters[deals] = seating.games.to_act[rows]

    def _note_luck(self, deals: Ints, before: Positions, actions: Ints, after: Positions) -> Iterator[int]:
        """Some games at a time, so that it can be stopped."""
        assert self._block.judge is not None
        for first in range(0, len(deals), _JUDGED_AT_ONCE):
            part = slice(first, first + _JUDGED_AT_ONCE)
            self.luck[deals[part]] += luck_of(before[part], actions[part], after[part], self._block.judge)
            yield 0

    def _note_endings(self, seating: Seating, rows: Ints, deals: Ints) -> None:
        games = seating.games
        for player in (each for each in seating.players if each.info.has_default_move):
            self._defaults[deals] += player.defaults[rows]
            player.defaults[rows] = 0
        self._coins[deals] = games.coins[rows]
        self.won[deals] = games.winner[rows, None] == np.arange(games.seats)
        self.ended += len(rows)
