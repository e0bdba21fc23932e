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
    """A `BatchEnv` returns this named tuple of arrays, each with a row for each of its B games."""

    #: The seat to act sees this. It is (B, 160) float32, or in the compact form (B, 54) uint8.
    observation: Array
    #: These (B, 70) flags mark the legal actions. A finished game that waits has none.
    action_mask: Mask
    #: This seat must act. It is -1 in a finished game that waits.
    to_act: Ints
    #: These (B, players) rewards are by seat. They are 0 except in the step that ends a game.
    rewards: Floats
    #: Somebody has won. The flag stays set while a finished game waits.
    terminated: Mask
    #: The game ran out of turns. The flag stays set while a finished game waits.
    truncated: Mask


class BatchEnv(FixedSettings):
    """Steps many independent games at once. Call `reset` first.

    The first use of each number of players and each form of observation compiles for a few seconds, and that code is
    cached. A process may fork or spawn after stepping a batch, and several Python threads can each step their own.

    Args:
        num_games: The size of the batch, from 1 to 10,000,000. A game takes about 1 kB with its outputs.
        rules: The rules of all games, or a list of up to 65,536, of which row i plays `rules[i % len(rules)]`.
        seed: Each game's seed is a hash of this, its row and its episode, so results depend on neither the threads nor
            the size of the batch. None takes a fresh seed.
        threads: By default it uses all cores, within `OMP_NUM_THREADS` and a container's CPU quota.
        skip_forced: If true, the env plays on wherever a seat has one legal action, except at a game's first step. Who
            is asked then depends on hidden hands, so do not show such a game to a person.
        autoreset: If true, a finished game restarts in the same step. Rewards and flags are then the old game's, and
            the rest is the new game's. Otherwise a finished game waits, its action is ignored, and it pays only once.
        observation: This is "float", or "compact" for the same facts in a tenth of the bytes.
        history: The batch keeps this many of each game's last events, up to 1,024, and 500 million in all. A batch with
            a history is slower, since it does not use the processor's vector instructions.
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
        """This is the size of the batch."""
        return self._count

    @property
    def rules(self) -> Any:
        """These are the `Rules`, or a tuple of them where a list was given."""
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
        """Start each row's next episode, unless `seeds` or `games` say otherwise, and return a `BatchStep`.

        Args:
            seed: The batch starts over, as a new one with this seed would.
            seeds: Each game gets its own seed, as `Game` takes it. With `games`, these replace those games' seeds.
            games: Each game starts from a position, given as a `Game` or as its dict.
            where: Only the games that these (B,) bools pick start anew. `seeds` and `games` then have an entry for
                every row, or one for each row picked.
            out: This is as in `step`.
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
        """Play one action in each game, and return a `BatchStep`.

        An illegal action raises `IllegalActionError` before any game moves.

        Args:
            actions: These are (B,) integers.
            where: Only the games that these (B,) bools pick move, and the other actions are ignored.
            out: This earlier result is overwritten. Without it the arrays are new, and are never written again.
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
        """Return where the games stand, as after `take`. No game moves, and the rewards are 0."""
        self._need_games()
        return self._report(self._outputs(out))

    def take(self, rows: ArrayLike, *, autoreset: bool | None = None) -> "BatchEnv":
        """Return a new batch with copies of these games, which have their rules, seeds and histories.

        The options stay, and so does the width of `rewards`.

        Args:
            rows: These are (N,) indices, which may repeat, or (B,) bools.
            autoreset: This replaces the batch's own. A search wants False.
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

        It returns where the games then stand. A world depends only on what its seat can see, its row and the `seed`.

        Without `history`, the unseen cards are dealt evenly. With it, they agree with at least the kept events that the
        seat saw, and the events that it did not see change to fit. Such a world is always a possible one, but its
        distribution only approximates the posterior, and takes no account of how the others play. A long history with
        many thefts and reshuffles can make a row a hundred times as slow.

        Args:
            seats: This is one seat, or a seat for each game. By default it is the seat to act.
            seed: Each game's new seed is a hash of this and its row. None gives other worlds at each call.
            out: This is as in `step`.
        """
        viewers = self._viewpoints(seats, False, None)[2]
        seed = checks.seed_or_fresh(seed)
        out = self._outputs(out)
        self._is_reported = False
        self._batch.resample(viewers, seed)
        return self._report(out)

    def observe(self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None) -> Array:
        """Return (B, size) observations from one seat, or from a seat for each game, or else from the seat to act.

        With `final`, a game that restarted in its last step shows how it ended. With `where`, the result has the rows
        of those games only.
        """
        games, rows, viewers = self._viewpoints(seats, final, where)
        return games.observe(viewers, rows, self._form, self._batch.threads)

    def state(self, seats: ArrayLike | None = None, *, final: bool = False, where: ArrayLike | None = None) -> Floats:
        """Return (B, 242) floats for a critic: each observation, and then all hands and the deck."""
        games, rows, viewers = self._viewpoints(seats, final, where)
        return games[rows].states(viewers, self._batch.threads)

    def history(
        self, seats: ArrayLike | None = None, *, length: int | None = None, where: ArrayLike | None = None
    ) -> NDArray[np.int8]:
        """Return each game's last events as a seat saw them, as (B, length, 4) integers.

        The oldest comes first, and -1 pads the front. `bonny_env.history` reads and encodes them. `length` is at most
        the batch's `history`, which is also its default. The other arguments are as in `observe`.
        """
        if not self._history:
            raise ValueError("this batch keeps no history: make it with history=N")
        length = self._history if length is None else checks.whole_number("length", length, 1, self._history)
        _, rows, viewers = self._viewpoints(seats, False, where)
        return histories.read(self._batch, rows, viewers, np.full(len(rows), length), length)

    def winning_actions(self) -> Mask:
        """Return (B, 70) flags for the legal actions that win at once, whatever chance or a rival does."""
        self._need_games()
        return self._batch.games.winning_actions()

    def game(self, index: SupportsIndex, *, final: bool = False) -> Game:
        """Return a copy of one game as a `Game`, with its seed. `final` is as in `observe`."""
        self._need_games()
        rows = np.array([checks.whole_number("index", index, -self._count, self._count - 1)])
        return Game.from_positions(self._batch.final(rows) if final else self._batch.games[rows])

    def snapshot(self) -> dict[str, Array]:
        """Return all games as plain numeric arrays, which `np.savez` and safetensors can store."""
        self._need_games()
        return snapshots.write(self._batch)

    def restore(self, arrays: Mapping[str, ArrayLike]) -> BatchStep:
        """Go on from the snapshot of a batch of this size, rules and history, and return where it stands."""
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
