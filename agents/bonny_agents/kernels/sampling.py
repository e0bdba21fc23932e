"""Chooses among the actions that a mask allows."""

import math
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import (
    BYTE,
    WORD,
    count_bits,
    kernel,
    lowest_bit,
    pack_byte,
    pack_word,
    prefetch,
    rows_from,
    rule,
    wide,
)
from bonny_env.engine import below, keyed
from bonny_env.support import Array, Bits

EVERY_BIT = np.uint64(2**WORD - 1)
_ONE: Any = np.float32(1)
#: `choose_evenly` reads so many masks, and then chooses for them all.
ROWS_AT_ONCE = 128


@rule
def words_of(mask: Array) -> tuple[Bits, Bits]:
    """A bit for each of the first 64 actions, and one for each of the rest."""
    return pack_word(mask, 0), pack_byte(mask, NUM_ACTIONS - BYTE) >> np.uint64(WORD + BYTE - NUM_ACTIONS)


@rule
def narrow_down(bits: Bits, position: int, action: int, width: int) -> tuple[Bits, int, int]:
    """In search of the one at this position among the ones, skip the lowest `width` bits unless it is there."""
    lower = count_bits(bits, np.uint64((1 << width) - 1))
    skips = -wide(position >= lower)
    return bits >> np.uint64(width & skips), position - (lower & skips), action + (width & skips)


@rule
def likeliest_in(logits: Array, mask: Array) -> int:
    """The legal action with the highest logit, and the lowest id on a tie."""
    best, top = 0, -math.inf
    low, high = words_of(mask)
    for start, bits in ((0, low), (WORD, high)):
        while bits:
            action, bits = start + lowest_bit(bits), bits & (bits - np.uint64(1))
            is_better = logits[action] > top or top == -math.inf
            best, top = (action, float(logits[action])) if is_better else (best, top)
    return best


@kernel
def choose_evenly(masks: Array, key: int, actions: Array, last_bits: Array, start: int, stop: int) -> None:
    """The first loop keeps each mask as bits, in `actions` and in a byte of `last_bits`.

    The second then has no branch, so that LLVM makes vector code of it.
    """
    for first in range(start, stop, ROWS_AT_ONCE):
        rows = rows_from(first, min(first + ROWS_AT_ONCE, stop))
        for row in rows:
            prefetch(masks, (wide(row) + ROWS_AT_ONCE) * NUM_ACTIONS)
            low, high = words_of(masks[row])
            actions[row], last_bits[row] = wide(low), high
        for row in rows:
            low, high = np.uint64(actions[row]), np.uint64(last_bits[row])
            in_low, in_high = count_bits(low, EVERY_BIT), count_bits(high, EVERY_BIT)
            position = below(keyed(key, row), in_low + in_high)
            search = (low, position, 0) if position < in_low else (high, position - in_low, WORD)
            search = narrow_down(*narrow_down(*narrow_down(*search, 32), 16), 8)
            search = narrow_down(*narrow_down(*narrow_down(*search, 4), 2), 1)
            actions[row] = search[2] if in_low + in_high else 0


@rule
def sampled_in(logits: Array, mask: Array, uniform: float, temperature: float) -> tuple[int, float]:
    """An action from the softmax over the legal ones, and its log-probability. `logits` may stop after the last."""
    top = float(logits[likeliest_in(logits, mask)])
    total, chosen = 0.0, 0
    low, high = words_of(mask)
    for start, bits in ((0, low), (WORD, high)):
        while bits:
            action, bits = start + lowest_bit(bits), bits & (bits - np.uint64(1))
            weight = math.exp((logits[action] - top) / temperature)
            total += weight
            # Reservoir sampling: what a draw leaves of the uniform number is uniform again.
            share = weight / total if total > 0 else 1.0
            if uniform >= share:
                uniform = (uniform - share) / (1 - share) if share < 1 else 0.0
            else:
                chosen = action
                uniform /= share
    return chosen, (logits[chosen] - top) / temperature - math.log(total) if total > 0 else math.nan


@kernel
def choose_by_logits(logits: Array, masks: Array, uniforms: Array, actions: Array, log_probabilities: Array) -> None:
    for row in rows_from(0, len(logits)):
        actions[row], log_probabilities[row] = sampled_in(logits[row], masks[row], uniforms[row], _ONE)


@kernel
def choose_likeliest(logits: Array, masks: Array, actions: Array) -> None:
    for row in rows_from(0, len(logits)):
        actions[row] = likeliest_in(logits[row], masks[row])
