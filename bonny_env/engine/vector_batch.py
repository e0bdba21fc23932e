"""`BatchEnv`'s step by the array rules, as vector code."""

from typing import Any

import numpy as np

from bonny_env.array_rules.moves import NO_ACTION
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler.intrinsics import lowest_bit
from bonny_env.compiler.jit import bound, kernel, rows_from, wide
from bonny_env.compiler.lanes import WIDTH
from bonny_env.components import NOBODY, Phase
from bonny_env.engine import vector_code
from bonny_env.engine.blocks import new_blocks, rule_blocks
from bonny_env.engine.episodes import ending, episode_seed, reward
from bonny_env.engine.forms import Form
from bonny_env.engine.legal import forced_action, write_mask
from bonny_env.engine.positions import Positions
from bonny_env.engine.scalar_batch import ScalarBatch, StepArrays
from bonny_env.engine.state import States
from bonny_env.support.arrays import Array
from bonny_env.support.threads import run_rows

#: A step is so quick that a second thread pays only from this many games each.
MIN_ROWS = 2048


class VectorBatch(ScalarBatch):
    """It plays on blocks, and copies them to the records of `games` only when those are asked for."""

    def __init__(self, rules: BatchRules, count: int, seed: int, threads: int) -> None:
        super().__init__(rules, count, seed, threads)
        self._blocks, self._rule_blocks = new_blocks(count, rules.most_seats), rule_blocks(rules)
        self.endings[:] = self._games  # a block has no rules to copy there
        self._are_records_current = True

    @property
    def games(self) -> Positions:
        if not self._are_records_current:
            self._run(_to_records, self._arrays.legal, self._games.records)
            self._are_records_current = True
        return self._games

    def step(self, skip_forced: bool, autoreset: bool, form: Form, out: Any) -> None:
        self._are_records_current = False
        self._run(_step, self._rule_blocks, self._arrays, (skip_forced, autoreset), out, form=form)

    def report(self, form: Form, out: Any) -> None:
        self._run(_to_blocks, self.games.records)
        super().report(form, out)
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
    for row in range(start * WIDTH, min(stop * WIDTH, len(games))):
        vector_code.lane_to_record(blocks[row // WIDTH], row % WIDTH, games[row])
        games[row].legal[0], games[row].legal[1] = legal[row].legal[0], legal[row].legal[1]


@kernel
def _step(blocks: Array, rule_blocks: Array, batch: StepArrays, options: Any, out: Any, start: int, stop: int) -> None:
    """Move the games and report on them, in one pass over each of these blocks."""
    skip_forced, autoreset = options
    seats = out.rewards.shape[1]
    rewards = out.rewards.reshape(-1)
    for index in range(start, stop):
        block, rules, first = blocks[index], rule_blocks[min(index, len(rule_blocks) - 1)], index * WIDTH
        count = min(WIDTH, len(batch.legal) - first)
        actions, restarted, terminated, truncated = (
            batch.actions[first:],
            batch.restarted[first:],
            out.terminated[first:],
            out.truncated[first:],
        )
        for lane in rows_from(0, count):
            restarted[lane] &= actions[lane] == NO_ACTION
            terminated[lane] = block.winner[lane] != NOBODY
            truncated[lane] = (block.phase[lane] == Phase.OVER) & (block.winner[lane] == NOBODY)
        for each in rows_from(first * seats, (first + count) * seats):
            rewards[each] = 0
        any_moves = True
        while any_moves:
            ended = vector_code.play_block(block, rules, actions)
            while ended:
                lane, ended = lowest_bit(ended), ended & (ended - np.uint64(1))
                row = first + lane
                game, actions[lane] = batch.endings[row], NO_ACTION
                vector_code.lane_to_record(block, lane, game)
                terminated[lane], truncated[lane] = ending(game)
                for seat in range(game.num_players):
                    out.rewards[row, seat] = reward(game, seat)
                if autoreset:
                    vector_code.start_lane(block, rules, lane, episode_seed(batch.seed[0], row, batch.episodes[row]))
                    restarted[lane] = True
                    batch.episodes[row] += 1
            vector_code.find_legal_block(block, rules, batch.legal[first:], count)
            any_moves = False
            if skip_forced:
                for lane in rows_from(0, count):
                    forced = forced_action(batch.legal[first + wide(lane)])
                    actions[lane] = forced if forced >= 0 and actions[lane] != NO_ACTION else NO_ACTION
                    any_moves |= actions[lane] != NO_ACTION
        to_act, legal, masks = out.to_act[first:], batch.legal[first:], out.action_mask[first:]
        for lane in rows_from(0, count):
            to_act[lane] = np.int8(block.to_act[lane])
        for lane in rows_from(0, count):
            write_mask(legal[lane], masks[lane])
        vector_code.observe_block(block, rules, out.observation[first:], count)
