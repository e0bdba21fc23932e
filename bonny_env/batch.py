"""Many games, stepped together on all cores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.options import game_at, has_luck
from bonny_env.engine import kernels, layout, records
from bonny_env.engine.jit import plain
from bonny_env.engine.state import LEGAL, NOBODY, States
from bonny_env.errors import IllegalActionError
from bonny_env.formats import snapshot as snapshots
from bonny_env.game import Game
from bonny_env.rules import Rules, as_rules
from bonny_env.support import checks
from bonny_env.support.threads import available_cores, run_rows

MAX_GAMES = 10_000_000
MAX_THREADS = 256


class BatchStep(NamedTuple):
    """What `reset` and `step` give, with one row for each game."""

    #: (B, size), as the seat to act sees it.
    observation: NDArray[np.float32]
    #: (B, 70). Empty for a finished game that waits.
    action_mask: NDArray[np.bool_]
    #: (B,). -1 for a finished game that waits.
    to_act: NDArray[np.int64]
    #: (B, num_players), by seat. Non-zero only in the step that ends a game.
    rewards: NDArray[np.float32]
    #: (B,). Somebody has won. Stays set while a finished game waits.
    terminated: NDArray[np.bool_]
    #: (B,). The game ran out of turns. Stays set likewise.
    truncated: NDArray[np.bool_]


class BatchEnv:
    """A batch of independent games under the same rules. Call `reset` first.

    Args:
        num_games: 1 to 10,000,000.
        seed: each game's seed is a hash of this, its row and its episode. None takes a fresh one.
        threads: all cores by default. Results do not depend on it.
        skip_forced: play on wherever a seat has one legal action, except at a game's first step.
            Who acts then depends on hidden hands, so this is not for games that a person watches.
        autoreset: a finished game restarts in the same step. Rewards and flags are then the old
            game's and the rest is the new game's; `final=True` shows the ending. Without it, a
            finished game waits, and its action is ignored.
    """

    def __init__(
        self,
        num_games: int,
        rules: Rules | None = None,
        seed: int | None = None,
        threads: int | None = None,
        skip_forced: bool = False,
        autoreset: bool = True,
    ) -> None:
        self._count = checks.whole_number("num_games", num_games, 1, MAX_GAMES)
        self._rules = as_rules(rules)
        self._seed = checks.seed_or_fresh(seed)
        self._threads = (
            available_cores() if threads is None else checks.whole_number("threads", threads, 1, MAX_THREADS)
        )
        self._skip_forced = checks.flag("skip_forced", skip_forced)
        self._autoreset = checks.flag("autoreset", autoreset)
        self._games = records.blank(self._rules, self._count)
        self._endings = np.zeros(self._count, self._games.dtype)  # of the games that have just restarted
        self._restarted = np.zeros(self._count, bool)
        self._episodes = np.zeros(self._count, np.int64)  # games begun in each row
        self._legal = np.zeros(self._count, LEGAL)  # a compact copy, so that checking actions is quick
        self._everywhere = np.ones(self._count, bool)
        self._dealt = False

    @property
    def num_games(self) -> int:
        return self._count

    @property
    def rules(self) -> Rules:
        return self._rules

    def __len__(self) -> int:
        return self._count

    def reset(
        self,
        *,
        seed: int | None = None,
        seeds: ArrayLike | None = None,
        games: Sequence[Game | Mapping[str, Any]] | None = None,
        where: ArrayLike | None = None,
        out: BatchStep | None = None,
    ) -> BatchStep:
        """Start new games: each row's next episode, unless `seeds` or `games` say otherwise.

        Args:
            seed: start over, as a new batch with this seed would.
            seeds: one for each game, as `Game` takes them. With `games`, they replace those games' luck.
            games: positions to start from, one for each game, as `Game`s or their dicts.
            where: (B,) bool. Only these games start anew. `seeds` and `games` then have an entry
                for every row, or one for each row picked.
            out: as in `step`.
        """
        rows = np.flatnonzero(self._where(where))
        if len(rows) < self._count and (seed is not None or not self._dealt):
            raise ValueError("where: the first reset, and one with a seed, must start every game")
        out = self._outputs(out)
        batch_seed = self._seed if seed is None else checks.seed_or_fresh(seed)
        if seeds is None:
            luck, episodes = np.empty(len(rows), np.uint64), self._episodes[rows] * (seed is None)
            kernels.episode_seeds(np.uint64(batch_seed), rows, episodes, luck)
        else:
            luck = _as_seeds(self._pick("seeds", seeds, rows))
        if games is None:
            run_rows(kernels.start_games, len(rows), self._threads, self._games, luck, rows)
        else:
            records.put(self._games, rows, self._records_of(self._pick("games", games, rows), luck, seeds is None))
        if seed is not None:
            self._seed, self._episodes[:] = batch_seed, 0
        self._episodes[rows] += 1
        self._restarted[rows] = False
        self._dealt = True
        return self._report(out)

    def step(self, actions: ArrayLike, *, where: ArrayLike | None = None, out: BatchStep | None = None) -> BatchStep:
        """Play one action in each game. An illegal one raises `IllegalActionError` before any game moves.

        Args:
            actions: (B,) integers.
            where: (B,) bool. Only these games move; the other actions are ignored.
            out: an earlier result, to be overwritten. Otherwise the arrays are new, and never written again.
        """
        self._need_games()
        given = np.asarray(actions)
        if given.shape != (self._count,) or given.dtype.kind not in "iu":
            raise IllegalActionError(
                f"actions must be integers of shape ({self._count},), not {given.dtype} of shape {given.shape}"
            )
        chosen, moving, out = plain(given, np.int64), self._where(where), self._outputs(out)
        if chosen.base is not None:  # it might lie in `out`, and change once it has been checked
            chosen = chosen.copy()
        row = kernels.first_illegal(self._legal, chosen, moving)
        if row >= 0:
            raise IllegalActionError(f"game {row}: {self.game(row)._illegal(given[row])}")
        return self._advance(chosen, moving, out)

    def observe(
        self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """(B, size), from one seat or a seat for each game; by default from the seat to act.

        With `final`, a game that restarted in its last step shows how it ended.
        With `where`, the result has the rows of those games only.
        """
        return self._observe(*self._viewpoints(seats, final, where))

    def state(
        self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """(B, state size): what `observe` gives, followed by all hands and the deck. For a critic."""
        games, viewers = self._viewpoints(seats, final, where)
        states = np.zeros((len(games), layout.STATE_SIZE), np.float32)
        states[:, : layout.SIZE] = self._observe(games, viewers)
        run_rows(kernels.reveal, len(games), self._threads, games, viewers, states.view(layout.OPEN_VIEW)[:, 0])
        return states

    def game(self, index: SupportsIndex, *, final: bool = False) -> Game:
        """A copy of one game, luck and all. `final` is as in `observe`."""
        self._need_games()
        row = checks.whole_number("index", index, -self._count, self._count - 1)
        source = self._endings if final and self._restarted[row] else self._games
        return Game._of(records.take(source, [row]), self._rules)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """All the games as plain numeric arrays, which `np.savez` and safetensors can store."""
        self._need_games()
        endings = records.take(self._endings, self._restarted)
        contents = snapshots.Contents(self._seed, self._episodes, self._games, self._restarted, endings)
        return snapshots.write(contents, self._rules)

    def restore(self, arrays: Mapping[str, ArrayLike]) -> BatchStep:
        """Go on from a snapshot of a batch of this size and these rules. Returns where its games stand."""
        self._seed, self._episodes, self._games, self._restarted, endings = snapshots.read(
            arrays, self._rules, self._count
        )
        records.put(self._endings, self._restarted, endings)
        self._dealt = True
        return self._report(self._outputs(None))

    def _advance(self, actions: NDArray[np.int64], where: NDArray[np.bool_], out: BatchStep) -> BatchStep:
        run_rows(
            kernels.step,
            self._count,
            self._threads,
            *(self._games, self._endings, self._restarted, self._episodes, self._legal, np.uint64(self._seed)),
            *(actions, where, self._skip_forced, self._autoreset),
            *(np.frombuffer(out.observation.data, layout.VIEW), out.action_mask.view(np.uint8)),
            *out[2:],
        )
        return out

    def _report(self, out: BatchStep) -> BatchStep:
        return self._advance(self._episodes, ~self._everywhere, out)  # nothing moves, so any integers will do

    def _outputs(self, out: BatchStep | None) -> BatchStep:
        count = self._count
        shapes = (
            (count, layout.SIZE),
            (count, NUM_ACTIONS),
            (count,),
            (count, self._rules.num_players),
            (count,),
            (count,),
        )
        dtypes = (np.float32, np.bool_, np.int64, np.float32, np.bool_, np.bool_)
        if out is None:
            return BatchStep(*(np.empty(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)))
        if not isinstance(out, BatchStep):
            raise ValueError(f"out must be a BatchStep, such as an earlier result, not {type(out).__name__}")
        for name, array, shape, dtype in zip(out._fields, out, shapes, dtypes, strict=True):
            if not (
                isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype and array.flags.carray
            ):
                raise ValueError(f"out.{name} must be a writable, contiguous {np.dtype(dtype)} array of shape {shape}")
        return out

    def _where(self, where: ArrayLike | None) -> NDArray[np.bool_]:
        if where is None:
            return self._everywhere
        flags = np.array(where)
        if flags.shape != (self._count,) or flags.dtype != bool:
            raise ValueError(f"where must be bools of shape ({self._count},), not {flags.dtype} of shape {flags.shape}")
        return flags

    def _pick(self, key: str, values: Any, rows: NDArray[np.intp]) -> Any:
        length = len(values) if hasattr(values, "__len__") else None
        if length == len(rows):
            return values
        if length != self._count:
            raise ValueError(f"{key} must have one entry for each of the {self._count} games")
        return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]

    def _records_of(self, games: Sequence[Any], luck: NDArray[np.uint64], keep_own_luck: bool) -> States:
        starts = records.blank(self._rules, len(games))
        unlucky = np.array([not (keep_own_luck and (isinstance(each, Game) or has_luck(each))) for each in games], bool)
        for row, given in enumerate(games):
            game = given if isinstance(given, Game) else game_at(given, self._rules, None)
            if game.rules != self._rules:
                raise ValueError(f"games[{row}] has other rules than the batch: {game.rules.differences(self._rules)}")
            if game.is_chance:
                raise ValueError(f"games[{row}] waits for chance, and a batch has no explicit chance")
            if game.is_over and self._autoreset:
                raise ValueError(f"games[{row}] is over, and with autoreset every game must have a move")
            starts[row] = game._games[0]
        starts["seed"][unlucky], starts["throws"][unlucky], starts["draws"][unlucky] = luck[unlucky], 0, 0
        return starts

    def _viewpoints(
        self, seats: ArrayLike | None, final: bool, where: ArrayLike | None
    ) -> tuple[States, NDArray[np.uint8]]:
        self._need_games()
        games, rows = self._games, np.flatnonzero(self._where(where))
        if final or where is not None:
            games = records.take(games, rows)
        if final:
            ended = self._restarted[rows]
            records.put(games, ended, records.take(self._endings, rows[ended]))
        if seats is None:
            return games, np.where(games["to_act"] == NOBODY, games["active"], games["to_act"])
        given, last = np.asarray(seats), self._rules.num_players - 1
        well_formed = given.shape in ((), (self._count,)) and given.dtype.kind in "iu"
        viewers = np.broadcast_to(given, self._count)[rows] if well_formed else None
        if viewers is None or ((viewers < 0) | (viewers > last)).any():
            raise ValueError(f"seats must be a seat from 0 to {last}, or one for each game, not {checks.shown(seats)}")
        return games, viewers.astype(np.uint8)

    def _observe(self, games: States, seats: NDArray[np.uint8]) -> NDArray[np.float32]:
        floats = np.empty((len(games), layout.SIZE), np.float32)
        run_rows(kernels.observe, len(games), self._threads, games, seats, floats.view(layout.VIEW)[:, 0])
        return floats

    def _need_games(self) -> None:
        if not self._dealt:
            raise RuntimeError("call reset() first")


def _as_seeds(seeds: Any) -> NDArray[np.uint64]:
    if isinstance(seeds, np.ndarray) and seeds.ndim == 1 and seeds.dtype.kind in "iu" and not (seeds < 0).any():
        return seeds.astype(np.uint64)
    return np.array([checks.whole_number("each seed", seed, 0, checks.MAX_SEED) for seed in seeds], np.uint64)
