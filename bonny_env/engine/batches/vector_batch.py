"""`BatchEnv`'s step by the array rules, as vector code."""

from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import (
    IS_COMPILED,
    MIN_ROWS,
    PIECE,
    WIDTH,
    bound,
    kernel,
    lowest_bit,
    prefetch,
    rows_from,
    rule,
    run_rows,
    wide,
)
from bonny_env.components import NOBODY, Phase
from bonny_env.encoding.layout import COMPACT_SIZE
from bonny_env.engine.batches import vector_code
from bonny_env.engine.batches.blocks import new_blocks, rule_blocks
from bonny_env.engine.batches.scalar_batch import ScalarBatch, StepArrays, end_episode
from bonny_env.engine.positions import Positions
from bonny_env.engine.record.state import States
from bonny_env.engine.scalar_rules.legal import forced_action, write_mask
from bonny_env.engine.views.forms import Form
from bonny_env.support import Array, Record


class VectorBatch(ScalarBatch):
    """It plays on blocks, and copies them to the records of `games` only when those are asked for."""

    def __init__(self, rules: BatchRules, count: int, seed: int, threads: int) -> None:
        super().__init__(rules, count, seed, threads)
        self._blocks, self._rule_blocks = new_blocks(count, rules.most_seats), rule_blocks(rules)
        self._are_records_current = True

    @staticmethod
    def pays(seats: int, skip_forced: bool) -> bool:
        """Whether it is quicker than the scalar rules here. With the narrowest vectors, only the least work is."""
        return IS_COMPILED and (WIDTH > PIECE or (seats == 2 and not skip_forced))

    @property
    def games(self) -> Positions:
        if not self._are_records_current:
            self._run(_to_records, self._arrays.legal, self._games.records)
            self._are_records_current = True
        return self._games

    def step(self, skip_forced: bool, autoreset: bool, form: Form, out: Any) -> None:
        self._are_records_current = False
        self._run(_step, self._rule_blocks, self._games.records, self._arrays, (skip_forced, autoreset), out, form=form)

    def report(self, form: Form, out: Any) -> None:
        self._run(_to_blocks, self.games.records)
        super().report(form, out)  # a `step` in which no game moves
        self._are_records_current = True

    def _run(self, function: Any, *arguments: Any, form: Form | None = None) -> None:
        compiled = bound(function, (self._games.seats, form and form.name), self._blocks, *arguments, 0, 0)
        run_rows(compiled, len(self._blocks), self.threads, self._blocks, *arguments, min_rows=MIN_ROWS // WIDTH)


@kernel
def _to_blocks(blocks: Array, games: States, start: int, stop: int) -> None:
    for row in range(start * WIDTH, min(stop * WIDTH, len(games))):
        vector_code.record_to_lane(blocks[row // WIDTH], row % WIDTH, games[row])


@kernel
def _to_records(blocks: Array, legal: States, games: States, start: int, stop: int) -> None:
    for index in range(start, stop):
        first, last = index * WIDTH, min((index + 1) * WIDTH, len(games))
        vector_code.block_to_records(blocks[index], games[first:], last - first)
        for row in rows_from(first, last):
            fetch_part(blocks, wide(row) + WIDTH, blocks.itemsize // WIDTH)
            games[row].legal[0], games[row].legal[1] = legal[row].legal[0], legal[row].legal[1]


@kernel
def _step(
    blocks: Array, rule_blocks: Array, games: States, batch: StepArrays, options: Any, out: Any, start: int, stop: int
) -> None:
    """Move the games and report on them, in one pass over each of these blocks."""
    skip_forced, autoreset = options
    for index in range(start, stop):
        block, rules, first = blocks[index], rule_blocks[min(index, len(rule_blocks) - 1)], index * WIDTH
        count, actions, legal = min(WIDTH, len(games) - first), batch.actions[first:], batch.legal[first:]
        clear_results(block, batch, out, first, count)
        any_moves = True
        while any_moves:
            ended = vector_code.play_block(block, rules, actions)
            while ended:
                lane, ended = lowest_bit(ended), ended & (ended - np.uint64(1))
                row, actions[lane] = first + lane, NO_MOVE
                vector_code.lane_to_record(block, lane, games[row])
                games[row].legal[0] = games[row].legal[1] = 0
                end_episode(games[row], batch, out, row, autoreset, None)
                vector_code.record_to_lane(block, lane, games[row])
            vector_code.find_legal_block(block, rules, legal, count)
            any_moves = skip_forced and find_forced(legal, actions, count)
        to_act, masks = out.to_act[first:], out.action_mask[first:]
        for lane in rows_from(0, count):
            to_act[lane] = np.int8(block.to_act[lane])  # which makes `NOBODY` -1
        for lane in rows_from(0, count):
            # Meanwhile fetch the next block, its rules and its masks, and this block's observations.
            fetch_part(blocks, first + WIDTH + wide(lane), blocks.itemsize // WIDTH)
            if len(rule_blocks) > 1:
                fetch_part(rule_blocks, first + WIDTH + wide(lane), rule_blocks.itemsize // WIDTH)
            fetch_part(masks, WIDTH + wide(lane), NUM_ACTIONS)
            if out.observation.itemsize == 1:  # floats are many, and are fetched as they are written
                fetch_part(out.observation, first + wide(lane), COMPACT_SIZE)
            write_mask(legal[lane], masks[lane])
        vector_code.observe_block(block, rules, out.observation[first:], count)


@rule
def fetch_part(array: Array, index: int, size: int) -> None:
    """Prefetch one of equal parts of up to two cache lines. Spread over a loop, the requests wait for nothing."""
    prefetch(array, index * size)
    prefetch(array, index * size + size // 2)


@rule
def clear_results(block: Record, batch: StepArrays, out: Any, first: int, count: int) -> None:
    """Report as if no game ended in this step. One that ended earlier keeps its flag."""
    actions, restarted = batch.actions[first:], batch.restarted[first:]
    terminated, truncated = out.terminated[first:], out.truncated[first:]
    for lane in rows_from(0, count):
        restarted[lane] &= actions[lane] == NO_MOVE
        terminated[lane] = block.winner[lane] != NOBODY
        truncated[lane] = (block.phase[lane] == Phase.OVER) & (block.winner[lane] == NOBODY)
    rewards, seats = out.rewards.reshape(-1), out.rewards.shape[1]
    for each in rows_from(first * seats, (first + count) * seats):
        rewards[each] = 0


@rule
def find_forced(legal: States, actions: Array, count: int) -> bool:
    """The next action of each game that has just moved, if it has only one. Returns whether any has."""
    is_found = False
    for lane in rows_from(0, count):
        forced = forced_action(legal[lane])
        actions[lane] = forced if (forced >= 0) & (actions[lane] != NO_MOVE) else NO_MOVE
        is_found |= actions[lane] != NO_MOVE
    return is_found
