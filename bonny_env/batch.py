"""Many games, stepped together on all cores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bonny_env import history as histories
from bonny_env.actions import NUM_ACTIONS
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.engine import Positions, ScalarBatch, VectorBatch
from bonny_env.env_settings import FixedSettings
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position, snapshot as snapshots
from bonny_env.game import Game
from bonny_env.observation import form_named
from bonny_env.support import Array, Floats, Ints, Mask, as_actions, as_flags, as_rows, checks

MAX_GAMES = 10_000_000
#: Games times the length of their history.
MAX_EVENTS = 500_000_000


class BatchStep(NamedTuple):
    """What `reset` and `step` give, with one row for each game."""

    #: (B, size), as the seat to act sees it: float32, or in the compact form uint8.
    observation: Array
    #: (B, 70). Empty for a finished game that waits.
    action_mask: Mask
    #: (B,). -1 for a finished game that waits.
    to_act: Ints
    #: (B, num_players), by seat, with the largest table's columns. Non-zero only in the step that ends a game.
    rewards: Floats
    #: (B,). Somebody has won. Stays set while a finished game waits.
    terminated: Mask
    #: (B,). The game ran out of turns. Stays set likewise.
    truncated: Mask


class BatchEnv(FixedSettings):
    """A batch of independent games. Call `reset` first.

    Args:
        num_games: 1 to 10,000,000.
        rules: those of all games, or a list, of which row i plays `rules[i % len(rules)]`.
        seed: each game's seed is a hash of this, its row and its episode. None takes a fresh one.
        threads: by default all cores, within `OMP_NUM_THREADS` and a container's quota. Results do not depend on it.
        skip_forced: play on wherever a seat has one legal action, except at a game's first step.
            Who acts then depends on hidden hands, so this is not for games that a person watches.
        autoreset: a finished game restarts in the same step. Rewards and flags are then the old
            game's and the rest is the new game's; `final=True` shows the ending. Without it, a
            finished game waits, and its action is ignored.
        observation: "float", or "compact" for the same facts in a tenth of the bytes.
        history: keep this many of each game's last events, up to 1,024, for the method `history`.
    """

    def __init__(
        self,
        num_games: int,
        rules: RulesOrList = None,
        seed: int | None = None,
        threads: int | None = None,
        skip_forced: bool = False,
        autoreset: bool = True,
        *,
        observation: str = "float",
        history: int = 0,
    ) -> None:
        count = checks.whole_number("num_games", num_games, 1, MAX_GAMES)
        arguments = (checks.seed_or_fresh(seed), checks.thread_count(threads), skip_forced, autoreset)
        self._open(BatchRules(rules, count), *arguments, observation, history)

    def _open(
        self, rules: BatchRules, seed: int, threads: int, skip_forced: bool, autoreset: bool, form: str, history: int
    ) -> None:
        self._count, self._form = len(rules.entry), form_named(form)
        self._history = history_length(history, self._count)
        self._skip_forced, self._autoreset = (
            checks.flag("skip_forced", skip_forced),
            checks.flag("autoreset", autoreset),
        )
        arguments = (rules, self._count, seed, threads)
        is_vector = not self._history and VectorBatch.pays(rules.most_seats, self._skip_forced)
        self._batch = VectorBatch(*arguments) if is_vector else ScalarBatch(*arguments, self._history)
        self._everywhere = np.ones(self._count, bool)
        self._dealt = False
        #: False from a change to the games until the report on it, which a step needs, and Ctrl-C can prevent.
        self._is_reported = False
        self._is_made = True

    @property
    def num_games(self) -> int:
        return self._count

    @property
    def rules(self) -> Any:
        """The `Rules`, or a tuple of them where a list was given."""
        return self._batch.rules.given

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
            seeds: one for each game, as `Game` takes them. With `games`, they replace those games' own.
            games: positions to start from, one for each game, as `Game`s or their dicts.
            where: (B,) bool. Only these games start anew. `seeds` and `games` then have an entry
                for every row, or one for each row picked.
            out: as in `step`.
        """
        rows = np.flatnonzero(self._where(where))
        if len(rows) < self._count and (seed is not None or not self._dealt):
            raise ValueError("where: the first reset, and one with a seed, must start every game")
        out = self._outputs(out)
        batch_seed = None if seed is None else checks.seed_or_fresh(seed)
        if seeds is None:
            game_seeds = self._batch.seeds_at(rows, self._batch.episodes[rows] * (seed is None), batch_seed)
        else:
            game_seeds = _as_seeds(self._pick("seeds", seeds, rows))
        starts = (
            None if games is None else self._starts(self._pick("games", games, rows), rows, game_seeds, seeds is None)
        )
        self._is_reported = False
        if batch_seed is not None:
            self._batch.seed[0], self._batch.episodes[:] = batch_seed, 0
        if starts is None:
            self._batch.start(rows, game_seeds)
        else:
            self._batch.start_from(rows, starts)
        return self._report(out)

    def step(self, actions: ArrayLike, *, where: ArrayLike | None = None, out: BatchStep | None = None) -> BatchStep:
        """Play one action in each game. An illegal one raises `IllegalActionError` before any game moves.

        Args:
            actions: (B,) integers.
            where: (B,) bool. Only these games move; the other actions are ignored.
            out: an earlier result, to be overwritten. Otherwise the arrays are new, and never written again.
        """
        self._need_games()
        chosen = as_actions(actions, self._count)
        moving = self._where(where)
        out = self._outputs(out)
        if not self._is_reported:
            self._report(self._outputs(None))
        row = self._batch.accept(chosen, moving)
        if row >= 0:
            raise IllegalActionError(f"game {row}: {self.game(row).refusal(np.asarray(actions)[row])}")
        self._batch.step(self._skip_forced, self._autoreset, self._form, out)
        return out

    def current(self, *, out: BatchStep | None = None) -> BatchStep:
        """Where the games stand, as `reset` reports it. No game moves, and the rewards are 0."""
        self._need_games()
        return self._report(self._outputs(out))

    def take(self, rows: ArrayLike, *, autoreset: bool | None = None) -> "BatchEnv":
        """A new batch with copies of these games, their seeds and their histories. Rows may repeat.

        Args:
            rows: (N,) indices, or (B,) bools.
            autoreset: that of the new batch, if it is to differ. A search wants False.
        """
        self._need_games()
        picked, source, taken = as_rows(rows, self._count, MAX_GAMES), self._batch, object.__new__(BatchEnv)
        options = (self._skip_forced, self._autoreset if autoreset is None else autoreset, self._form.name)
        taken._open(source.rules.of_rows(picked), int(source.seed[0]), source.threads, *options, self._history)
        taken._batch.copy_from(source, picked)
        if autoreset and (over := picked[taken._batch.games.to_act < 0]).size:
            raise ValueError(f"game {over[0]} is over, and with autoreset every game must have a move")
        taken._dealt = True
        return taken

    def resample(
        self, seats: ArrayLike | None = None, seed: int | None = None, *, out: BatchStep | None = None
    ) -> BatchStep:
        """Determinize in place: deal the cards that a seat cannot see anew, and give each game a new seed.

        With `history`, the cards agree with the events that the seat saw, and the events that it did not see change
        to fit. Returns where the games then stand.

        Args:
            seats: one seat, or a seat for each game. By default the seat to act.
            seed: each game's new seed is a hash of this and its row. None takes a fresh one.
            out: as in `step`.
        """
        viewers = self._viewpoints(seats, False, None)[2]
        seed = checks.seed_or_fresh(seed)
        out = self._outputs(out)
        self._is_reported = False
        self._batch.resample(viewers, seed)
        return self._report(out)

    def observe(self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None) -> Array:
        """(B, size), from one seat or a seat for each game; by default from the seat to act.

        With `final`, a game that restarted in its last step shows how it ended.
        With `where`, the result has the rows of those games only.
        """
        games, rows, viewers = self._viewpoints(seats, final, where)
        return games.observe(viewers, rows, self._form, self._batch.threads)

    def state(self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None) -> Floats:
        """(B, state size): the float observation, followed by all hands and the deck. For a critic."""
        games, rows, viewers = self._viewpoints(seats, final, where)
        return games[rows].states(viewers, self._batch.threads)

    def history(
        self, seats: ArrayLike | None = None, *, length: int | None = None, where: ArrayLike | None = None
    ) -> NDArray[np.int8]:
        """(B, length, 4): each game's last events as a seat saw them, oldest first, and padded with -1 in front.

        `bonny_env.history` reads and encodes them. `length` is at most, and by default, the batch's `history`.
        The rest is as in `observe`.
        """
        if not self._history:
            raise ValueError("this batch keeps no history: make it with history=N")
        length = self._history if length is None else checks.whole_number("length", length, 1, self._history)
        _, rows, viewers = self._viewpoints(seats, False, where)
        return histories.read(self._batch, rows, viewers, np.full(len(rows), length), length)

    def winning_actions(self) -> Mask:
        """(B, 70): the legal actions that win at once, before chance or a rival has a say."""
        self._need_games()
        return self._batch.games.winning_actions()

    def game(self, index: SupportsIndex, *, final: bool = False) -> Game:
        """A copy of one game, with its seed. `final` is as in `observe`."""
        self._need_games()
        rows = np.array([checks.whole_number("index", index, -self._count, self._count - 1)])
        return Game.from_positions(self._batch.final(rows) if final else self._batch.games[rows])

    def snapshot(self) -> dict[str, Array]:
        """All the games as plain numeric arrays, which `np.savez` and safetensors can store."""
        self._need_games()
        return snapshots.write(self._batch)

    def restore(self, arrays: Mapping[str, ArrayLike]) -> BatchStep:
        """Go on from a snapshot of a batch of this size, rules and history. Returns where its games stand."""
        self._is_reported = False
        snapshots.restore(self._batch, arrays)
        return self._report(self._outputs(None))

    def __getstate__(self) -> dict[str, object]:
        arguments = (self._count, self.rules, int(self._batch.seed[0]), self._batch.threads)
        return {
            "arguments": (*arguments, self._skip_forced, self._autoreset),
            "keywords": {"observation": self._form.name, "history": self._history},
            "snapshot": self.snapshot() if self._dealt else None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        BatchEnv.__init__(self, *state["arguments"], **state["keywords"])
        if state["snapshot"] is not None:
            self.restore(state["snapshot"])

    def _report(self, out: BatchStep) -> BatchStep:
        self._batch.report(self._form, out)
        self._dealt, self._is_reported = True, True
        return out

    def _outputs(self, out: BatchStep | None) -> BatchStep:
        count, seats = self._count, self._batch.rules.most_seats
        shapes = ((count, len(self._form.high)), (count, NUM_ACTIONS), (count,), (count, seats), (count,), (count,))
        dtypes: tuple[DTypeLike, ...] = (self._form.high.dtype, np.bool_, np.int64, np.float32, np.bool_, np.bool_)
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

    def _where(self, where: ArrayLike | None) -> Mask:
        return self._everywhere if where is None else as_flags(where, self._count)

    def _pick(self, key: str, values: Any, rows: NDArray[np.intp]) -> Any:
        length = len(values) if hasattr(values, "__len__") else None
        if length == len(rows):
            return values
        if length != self._count:
            raise ValueError(f"{key} must have one entry for each of the {self._count} games")
        return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]

    def _starts(
        self, games: Sequence[object], rows: Array, game_seeds: NDArray[np.uint64], keep_own_seeds: bool
    ) -> Positions:
        starts = self._batch.games[rows]
        for row, given in enumerate(games):
            rules = self._batch.rules[rows[row]]
            game = given if isinstance(given, Game) else Game.from_positions(position.read_under(given, rules, None))
            if game.rules != rules:
                raise ValueError(
                    f"games[{row}] has other rules than its row of the batch: {game.rules.differences(rules)}"
                )
            if game.is_chance:
                raise ValueError(f"games[{row}] waits for chance, and a batch has no explicit chance")
            if game.is_over and self._autoreset:
                raise ValueError(f"games[{row}] is over, and with autoreset every game must have a move")
            starts[[row]] = game.to_positions()
        has_seed = np.array([isinstance(each, Game) or position.has_seed(each) for each in games], bool)
        unseeded = ~(has_seed & keep_own_seeds)
        return starts.reseed(game_seeds[unseeded], unseeded)

    def _viewpoints(
        self, seats: ArrayLike | None, final: bool, where: ArrayLike | None
    ) -> tuple[Positions, Ints, Array]:
        """Positions, the rows of them to look at, and the seat that looks at each."""
        self._need_games()
        picked = self._batch.every if where is None else np.flatnonzero(self._where(where))
        games, rows = (self._batch.final(picked), np.arange(len(picked))) if final else (self._batch.games, picked)
        if seats is None:
            return games, rows, games.viewers(rows)
        given, last = np.asarray(seats), self._batch.rules.seats_in(picked) - 1
        if given.ndim == 1 and len(given) != self._count:
            raise ValueError(
                f"seats must be one seat, or one for each of the {self._count:,} games, not {len(given):,}"
            )
        viewers = np.broadcast_to(given, self._count)[picked] if given.ndim < 2 and given.dtype.kind in "iu" else None
        if viewers is not None and given.ndim and (viewers < 0).any():  # as `to_act` is where a game waits
            viewers = np.where((viewers == -1) & (games.to_act[rows] < 0), games.active[rows], viewers)
        if viewers is None or ((viewers < 0) | (viewers > last)).any():
            seat = f"a seat from 0 to {last}" if isinstance(last, int) else "a seat that every table has"
            raise ValueError(f"seats must be {seat}, or one for each game, not {checks.shown(seats)}")
        return games, rows, viewers

    def _need_games(self) -> None:
        if not self._dealt:
            raise RuntimeError("call reset() first")


def history_length(history: object, games: int) -> int:
    length = checks.whole_number("history", history, 0, histories.MAX_HISTORY)
    if length * games > MAX_EVENTS:
        raise ValueError(f"history times the number of games must be at most {MAX_EVENTS:,}")
    return length


def _as_seeds(seeds: Any) -> NDArray[np.uint64]:
    if isinstance(seeds, np.ndarray) and seeds.ndim == 1 and seeds.dtype.kind in "iu" and not (seeds < 0).any():
        return seeds.astype(np.uint64)
    return np.array([checks.whole_number("each seed", seed, 0, checks.MAX_SEED) for seed in seeds], np.uint64)
