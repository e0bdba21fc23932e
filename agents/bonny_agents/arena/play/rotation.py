"""Plays a block's deals in one rotation of the table, and counts what happens."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents.arena.luck.move_luck import luck_of
from bonny_agents.arena.play.block import BLOCK, Block
from bonny_agents.arena.play.tally import RecordedGame, Tally
from bonny_agents.policies.drawn.descriptions import KINDS, kinds_of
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


def seeds_of(batch: GameBatch, seed: int, block: int, deals: Ints, game_number: Ints | int = 0) -> Array:
    """Those of some deals of a block, in any contest with this seed. In a series, each game has its own."""
    episodes, places = np.divmod(deals, ROWS)
    return batch.seeds_at(places, episodes + game_number * BLOCK, _block_seed(seed, block))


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
        #: For each game of each deal: the seat that started, and for each seat whether it won.
        self._starters = np.empty((block.deals, block.series), np.int64)
        self.won = np.empty((block.deals, block.series, lineups.shape[1]), bool)
        #: For each deal, the kinds of habit that the drawn strangers among the first policy's rivals have.
        self.kinds = np.zeros((block.deals, len(KINDS)), bool)
        #: For each deal and seat, summed over its games: the coins that it gained, and its luck.
        self._coins = np.zeros(lineups.shape, np.int64)
        self.luck = np.zeros(lineups.shape)
        #: If the block keeps them, each deal's actions.
        self.moves = [bytearray() for _ in range(block.deals * block.keeps_moves)]
        #: For each deal and seat, as `Player.defaults`.
        self._defaults = np.zeros((*lineups.shape, 2), np.int64)
        #: What the seating counts over all deals. With `apart`, the actions are counted here for each deal.
        self._overall = Tally.empty(len(policies), block.rules.num_players)
        self._counts = np.zeros((block.deals, *self._overall.counts.shape), np.int64) if apart else None
        #: For each of the first deals, its games.
        self._recorded: list[list[Game]] = [[] for _ in range(min(block.recorded, block.deals))]

    def play(self) -> Iterator[int]:
        """After each action in all games, the number of games that it ended."""
        block = self._block
        rows = min(ROWS, ROWS_WITH_EVENTS) if any(map(reads_events, self._policies)) else ROWS
        batch = GameBatch(block.rules, min(rows, block.deals), 0, self._threads)
        seating = Seating(batch, self._policies, Pace.ACTION, series=block.series)
        games, live = batch.games, batch.every
        deals = batch.every.copy()  # the one in each row
        self._begin(seating, live, deals)
        for action in itertools.count():
            if not len(live):
                break
            self._choose(seating, live, deals)
            for (*_, game), chosen in zip(self._recorded, seating.actions, strict=False):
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
                is_last = seating.is_last_game(ended)
                going_on, done = ended[~is_last], ended[is_last]
                if len(going_on):
                    self._go_on(seating, going_on, deals[going_on])
                deals[done] += len(games)
                again = done[deals[done] < block.deals]
                self._begin(seating, again, deals[again])
                live = live if len(again) == len(done) else live[deals[live] < block.deals]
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
        places = (np.arange(seats) - self._starters[deals, :, None]) % seats
        cells = lineup[:, None] * seats + places
        tally.seats += np.bincount(cells.ravel(), minlength=tally.seats.size).reshape(-1, seats)
        tally.wins += np.bincount(cells[won], minlength=tally.seats.size).reshape(-1, seats)
        np.add.at(tally.coins, lineup, self._coins[deals])
        if self._defaults[deals].any():
            np.add.at(tally.defaults, lineup, self._defaults[deals])
        tally.truncated += won.size // seats - int(won.sum())
        for deal in range(len(self._recorded))[deals]:
            tally.games += self._recordings(deal)
        return tally

    @functools.cached_property
    def _infos(self) -> list[PolicyInfo]:
        return [info_of(policy) for policy in self._policies]

    def _recordings(self, deal: int) -> list[RecordedGame]:
        """An invalid rate is that of the whole series."""
        lineup = self._seated[deal].tolist()
        rates = [
            invalid_rate_of(self._infos[policy], defaults)
            for policy, defaults in zip(lineup, self._defaults[deal], strict=True)
        ]
        return [RecordedGame((self._block.first or 0) + deal, game, lineup, rates) for game in self._recorded[deal]]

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
        seating.start(rows, self._seated[deals], self._seeds(seating, deals, 0))
        for policy, among_rows, seats, state in seating.drawn_seats(rows):
            is_rival = self._seated[deals[among_rows], seats, None] != 0
            np.logical_or.at(self.kinds, deals[among_rows], kinds_of(policy.habit_features(state)) & is_rival)
        self._note_starts(seating, rows, deals)

    def _go_on(self, seating: Seating, rows: Ints, deals: Ints) -> None:
        seating.deal_again(rows, self._seeds(seating, deals, seating.game_number[rows] + 1))
        self._note_starts(seating, rows, deals)

    def _seeds(self, seating: Seating, deals: Ints, game_number: Ints | int) -> Array:
        block = self._block
        return seeds_of(seating.batch, block.seed, block.index, (block.first or 0) + deals, game_number)

    def _note_starts(self, seating: Seating, rows: Ints, deals: Ints) -> None:
        self._starters[deals, seating.game_number[rows]] = seating.games.to_act[rows]
        for deal in deals[deals < len(self._recorded)].tolist() if self._recorded else ():  # each is in its own row
            self._recorded[deal].append(Game(self._block.rules, int(seating.games.seeds[deal]), record=True))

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
        self._coins[deals] += games.coins[rows].astype(np.int64) - self._block.rules.starting_coins
        self.won[deals, seating.game_number[rows]] = games.winner[rows, None] == np.arange(games.seats)
        self.ended += len(rows)
