"""The array rules as vector code. Kernels call these functions with a block of games and the block of their rules."""

from typing import Any

import numpy as np
from llvmlite import ir

from bonny_env.actions import FIRST_SWAP_DIE
from bonny_env.array_rules import ops, views
from bonny_env.array_rules.legal import legal_actions
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.array_rules.play import play_move
from bonny_env.compiler import PIECE, ROWS_AHEAD, WIDTH, Lanes, Memory, each_lane, lanes, store_rows, traced
from bonny_env.components import Phase
from bonny_env.encoding.layout import SIZE
from bonny_env.engine.batches.blocks import Block

ops.repeat.register(Lanes, lanes.repeat)


@traced
def play_block(block: Memory, rules: Memory, actions: Memory) -> Lanes:
    """Returns a bit for each game that this has ended."""
    action = actions.load(0, np.uint8, WIDTH)
    games = play_move(Block(block).games(Block(rules)), action)
    Block(block).set_games(games)
    return (action != NO_MOVE) & (games.phase == Phase.OVER)  # type: ignore[no-any-return]


@traced
def lane_to_record(block: Memory, lane: Any, record: Memory) -> None:
    Block(block, lane).copy_to(record)


@traced
def block_to_records(block: Memory, records: Memory, count: Any) -> None:
    Block(block).copy_all_to(records, count)


@traced
def record_to_lane(block: Memory, lane: Any, record: Memory) -> None:
    Block(block, lane).copy_from(record)


@traced
def find_legal_block(block: Memory, rules: Memory, legal: Memory, count: Any) -> None:
    """Fills the first `count` records of dtype `LEGAL`."""
    games = Block(block).games(Block(rules))
    masks, columns = legal_actions(games), []
    for word in (masks[:FIRST_SWAP_DIE], masks[FIRST_SWAP_DIE:]):
        used = [ops.bit_set(word[start : start + 8]) for start in range(0, len(word), 8)]
        columns += used + [games.phase * 0] * (8 - len(used))
    store_rows(columns, legal, count)


@traced
def observe_block(block: Memory, rules: Memory, observations: Memory, count: Any) -> None:
    """Fills the first `count` rows, in the form that their dtype stands for."""
    games = Block(block).games(Block(rules))
    if observations.dtype == np.uint8:
        store_rows(views.compact(games, views.seat_in_view(games)), observations, count)
        return
    numerators = views.numerators(views.seen_by(games, views.seat_in_view(games)))
    with each_lane([numerators[start : start + PIECE] for start in range(0, len(numerators), PIECE)], count) as row:
        lane, pieces = row
        observations.after(lane, 4 * SIZE).prefetch(ROWS_AHEAD * 4 * SIZE, 4 * SIZE)
        _store_floats(pieces, Block(rules, lane).read("target_coins"), observations.after(lane, 4 * SIZE))


def _store_floats(numerators: list[Lanes], target_coins: Lanes, row: Memory) -> None:
    """Where a piece's denominators are constant powers of two, LLVM multiplies, and does not divide."""
    builder, floats = row.builder, ir.VectorType(ir.FloatType(), PIECE)
    targets = builder.shuffle_vector(
        target_coins.value, target_coins.value, ir.VectorType(ir.IntType(32), PIECE)([0] * PIECE)
    )
    for index, start in enumerate(range(0, SIZE, PIECE)):
        quotients = floats(None)
        if index < len(numerators):
            constant, per_count, per_target = (part[start : start + PIECE].tolist() for part in views.DENOMINATORS)
            counts, denominators = builder.uitofp(numerators[index].value, floats), floats(constant)
            for factors, numbers in ((per_count, counts), (per_target, builder.uitofp(targets, floats))):
                if any(factors):
                    denominators = builder.fadd(denominators, builder.fmul(numbers, floats(factors)))
            quotients = builder.fdiv(counts, denominators)
        builder.store(quotients, row.pointer(4 * start, floats), align=4)
