"""`BatchEnv`'s step by the scalar rules, which can keep a history and can run without the compiler."""

from typing import Any, NamedTuple

import numpy as np

from bonny_env.actions import FIRST_SWAP_DIE
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import WIDTH, WORD, bound, copy_record, fetch_ahead, kernel, rows_from, rule, run_rows, wide
from bonny_env.components import Phase
from bonny_env.engine.batches.game_batch import GameBatch
from bonny_env.engine.record.event_ring import Log, log_of
from bonny_env.engine.record.state import LEGAL, State, States
from bonny_env.engine.scalar_rules.episodes import ending, episode_seed, reward, start_game
from bonny_env.engine.scalar_rules.legal import write_mask
from bonny_env.engine.scalar_rules.play import play_move
from bonny_env.engine.views.floats import seat_in_view
from bonny_env.engine.views.forms import Form, write_view
from bonny_env.support import Array

#: In place of an illegal action.
REFUSED = NO_MOVE - 1


class StepArrays(NamedTuple):
    """What a step reads and writes, besides the games and its outputs."""

    endings: States
    restarted: Array
    episodes: Array
    seed: Array
    #: The legal actions as of the last `step` or `report`: a dense copy, so that checking actions is quick.
    legal: States
    #: Those that were accepted, as bytes, and padded to whole vectors.
    actions: Array


class ScalarBatch(GameBatch):
    """Call `accept` and then `step`. After any other change to the games, call `report` first."""

    def __init__(self, rules: BatchRules, count: int, seed: int, threads: int, events: int = 0) -> None:
        super().__init__(rules, count, seed, threads, events)
        legal, actions = np.zeros(count, LEGAL), np.full(count + WIDTH, NO_MOVE, np.uint8)
        self._arrays = StepArrays(self.endings.records, self.restarted, self.episodes, self.seed, legal, actions)

    def accept(self, actions: Array, where: Array) -> int:
        """Take the int64 actions of the games that `where` picks. Returns the first row whose is illegal, or -1."""
        arguments = (self._arrays.legal, actions, where, self._arrays.actions)
        refuses = run_rows(bound(_accept, None, *arguments, 0, 0), len(self), self.threads, *arguments, min_rows=4096)
        return int((self._arrays.actions == REFUSED).argmax()) if refuses else -1

    def step(self, skip_forced: bool, autoreset: bool, form: Form, out: Any) -> None:
        """Play the accepted actions, and fill `out`, which is a `BatchStep`."""
        arguments = (self.games.records, self._arrays, self.log.rings, (skip_forced, autoreset), form.marker, out)
        step = bound(_step, (form.name, self.log.rings is None), *arguments, 0, 0)
        run_rows(step, len(self), self.threads, *arguments)

    def report(self, form: Form, out: Any) -> None:
        """Fill `out` without moving any game."""
        self._arrays.actions[:] = NO_MOVE
        self.step(False, False, form, out)


@kernel
def _accept(legal: States, actions: Array, where: Array, accepted: Array, start: int, stop: int) -> bool:
    """Returns whether any is refused. It has no branch, so that LLVM makes vector code of it."""
    refuses = False
    for row in rows_from(start, stop):
        plain, swaps, action = legal[row].legal[0], legal[row].legal[1], actions[row]
        is_legal = (bit_of(plain, action) | bit_of(swaps, action - FIRST_SWAP_DIE)) != 0
        moves = where[row] & (plain != 0)  # a game that is over has no legal action
        accepted[row] = (action if is_legal else REFUSED) if moves else NO_MOVE
        refuses |= moves & (not is_legal)
    return refuses


@rule
def bit_of(word: int, index: int) -> int:
    """0 for an index that is out of range, since the highest bit of these words is never set."""
    return word >> wide(min(np.uint64(index), np.uint64(WORD - 1))) & 1


@kernel
def _step(
    games: States, batch: StepArrays, logs: Array | None, options: Any, marker: Array, out: Any, start: int, stop: int
) -> None:
    """Move the games and report on them, in one pass over each."""
    skip_forced, autoreset = options
    out.rewards[start:stop] = 0
    for row in rows_from(start, stop):
        fetch_ahead(games, row)
        fetch_ahead(out.observation, row)
        fetch_ahead(out.action_mask, row)
        game, log = games[row], log_of(logs, row)
        moves = batch.actions[row] != NO_MOVE
        if moves:
            batch.restarted[row] = False
            play_move(game, wide(batch.actions[row]), skip_forced, log, None)
        if moves and game.phase == Phase.OVER:
            end_episode(game, batch, out, row, autoreset, log)
        else:
            out.terminated[row], out.truncated[row] = ending(game)
        out.to_act[row] = -1 if game.phase == Phase.OVER else wide(game.to_act)
        batch.legal[row].legal[0] = game.legal[0]
        batch.legal[row].legal[1] = game.legal[1]
        write_mask(game, out.action_mask[row])
        write_view(game, seat_in_view(game), out.observation[row], marker)


@rule
def end_episode(game: State, batch: StepArrays, out: Any, row: int, autoreset: bool, log: Log) -> None:
    """Report on a game that has just ended, and with `autoreset` deal the next."""
    out.terminated[row], out.truncated[row] = ending(game)
    for seat in range(game.num_players):
        out.rewards[row, seat] = reward(game, seat)
    if autoreset:
        copy_record(batch.endings[row], game)
        start_game(game, episode_seed(batch.seed[0], row, batch.episodes[row]), log)
        batch.restarted[row] = True
        batch.episodes[row] += 1
