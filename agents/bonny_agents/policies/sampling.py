"""Chooses among the actions that a mask allows."""

import math
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler.intrinsics import WORD, count_bits, lowest_bit, pack_bits
from bonny_env.compiler.jit import byte, kernel, rows_from, rule, wide
from bonny_env.engine import below, keyed
from bonny_env.support.arrays import Array

#: Where the n-th one of a byte is.
NTH_BIT = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), axis=1, kind="stable").astype(np.uint8)
#: A mask is read as two words that overlap. These bits of the second are beyond the first.
OVERLAP = NUM_ACTIONS - WORD
EVERY_BIT, LAST_BITS = np.uint64(2**WORD - 1), np.uint64(2**WORD - 2 ** (WORD - OVERLAP))


@rule
def count_legal(mask: Any) -> int:
    return count_bits(pack_bits(mask, 0), EVERY_BIT) + count_bits(pack_bits(mask, OVERLAP), LAST_BITS)


@rule
def nth_legal(mask: Any, position: int) -> int:
    """By halving, and by arithmetic, since no branch here could be predicted."""
    bits, action = pack_bits(mask, 0), 0
    if position >= count_bits(bits, EVERY_BIT):  # only with five players
        position -= count_bits(bits, EVERY_BIT)
        bits, action = pack_bits(mask, OVERLAP) & LAST_BITS, OVERLAP
    for width in (32, 16, 8):
        lower = count_bits(bits, np.uint64((1 << width) - 1))
        is_higher = int(position >= lower)
        position -= is_higher * lower
        action += is_higher * width
        bits >>= np.uint64(is_higher * width)
    return action + wide(NTH_BIT[byte(bits & np.uint64(255)), byte(position)])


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
def choose_evenly(masks: Array, key: int, actions: Array, start: int, stop: int) -> None:
    for row in rows_from(start, stop):
        count = count_legal(masks[row])
        actions[row] = nth_legal(masks[row], below(keyed(key, row), count)) if count else 0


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
