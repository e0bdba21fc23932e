"""Chooses among the actions that a mask allows."""

import math
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler.intrinsics import WORD, count_bits, lowest_bit, pack_bits, prefetch
from bonny_env.compiler.jit import kernel, rows_from, rule, wide
from bonny_env.engine import below, keyed
from bonny_env.support.arrays import Array

#: A mask is read as two words that overlap. These bits of the second are beyond the first.
OVERLAP = NUM_ACTIONS - WORD
EVERY_BIT, LAST_BITS = np.uint64(2**WORD - 1), np.uint64(2**WORD - 2 ** (WORD - OVERLAP))
LAST_SHIFT, ROWS_AT_ONCE = np.uint64(WORD - OVERLAP), 128


@rule
def narrow_down(bits: Any, position: int, action: int, width: int) -> tuple[Any, int, int]:
    """In search of the one at this position among the ones, skip the lowest `width` bits unless it is there."""
    lower = count_bits(bits, np.uint64((1 << width) - 1))
    skips = -wide(position >= lower)
    return bits >> np.uint64(width & skips), position - (lower & skips), action + (width & skips)


@rule
def likeliest_in(logits: Any, mask: Any) -> int:
    """The legal action with the highest logit, and the lowest id on a tie."""
    best, top = 0, -math.inf
    for start, among in ((0, EVERY_BIT), (OVERLAP, LAST_BITS)):
        bits = pack_bits(mask, start) & among
        while bits:
            action, bits = start + lowest_bit(bits), bits & (bits - np.uint64(1))
            is_better = logits[action] > top or top == -math.inf
            best, top = (action, float(logits[action])) if is_better else (best, top)
    return best


@kernel
def choose_evenly(masks: Array, key: int, actions: Array, last_bits: Array, start: int, stop: int) -> None:
    """`last_bits` is room for a byte a row. The second loop has no branch, so that LLVM makes vector code of it."""
    for first in range(start, stop, ROWS_AT_ONCE):
        rows = rows_from(first, min(first + ROWS_AT_ONCE, stop))
        for row in rows:
            prefetch(masks, (wide(row) + ROWS_AT_ONCE) * NUM_ACTIONS)
            actions[row], last_bits[row] = pack_bits(masks[row], 0), pack_bits(masks[row], OVERLAP) >> LAST_SHIFT
        for row in rows:
            low, high = np.uint64(actions[row]), np.uint64(last_bits[row])
            in_low, in_high = count_bits(low, EVERY_BIT), count_bits(high, EVERY_BIT)
            position = below(keyed(key, row), in_low + in_high)
            search = (low, position, 0) if position < in_low else (high, position - in_low, WORD)
            search = narrow_down(*narrow_down(*narrow_down(*search, 32), 16), 8)
            search = narrow_down(*narrow_down(*narrow_down(*search, 4), 2), 1)
            actions[row] = search[2] if in_low + in_high else 0


@kernel
def choose_by_logits(logits: Array, masks: Array, uniforms: Array, actions: Array, log_probabilities: Array) -> None:
    """Sample each row's softmax over its legal actions. `logits` may stop after the last legal one."""
    for row in rows_from(0, len(logits)):
        top, total, chosen, uniform = float(logits[row, likeliest_in(logits[row], masks[row])]), 0.0, 0, uniforms[row]
        for start, among in ((0, EVERY_BIT), (OVERLAP, LAST_BITS)):
            bits = pack_bits(masks[row], start) & among
            while bits:
                action, bits = start + lowest_bit(bits), bits & (bits - np.uint64(1))
                weight = math.exp(logits[row, action] - top)
                total += weight
                # Reservoir sampling: what a draw leaves of the uniform number is uniform again.
                share = weight / total if total > 0 else 1.0
                if uniform >= share:
                    uniform = (uniform - share) / (1 - share) if share < 1 else 0.0
                else:
                    chosen = action
                    uniform /= share
        actions[row] = chosen
        log_probabilities[row] = logits[row, chosen] - top - math.log(total) if total > 0 else math.nan


@kernel
def choose_likeliest(logits: Array, masks: Array, actions: Array) -> None:
    for row in rows_from(0, len(logits)):
        actions[row] = likeliest_in(logits[row], masks[row])
