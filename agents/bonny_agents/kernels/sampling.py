"""Chooses among the actions that a mask allows."""

import math
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine.jit import byte, kernel, rule, wide
from bonny_env.engine.kernels import Array
from bonny_env.engine.luck import below, keyed
from bonny_env.engine.state import BIT_COUNT

#: A mask's 70 bytes, to be read a word at a time.
WORDS = np.dtype((np.record, [("head", "<u8", (8,)), ("middle", "<u4"), ("tail", "<u2")]))
NUM_WORDS = 9
#: Where the n-th one of a byte is.
NTH_BIT = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), axis=1, kind="stable").astype(np.uint8)

u64 = np.uint64


@rule
def packed(mask: Any, word: int) -> int:
    """Eight flags as the bits of one byte."""
    flags = mask.head[word] if word < NUM_WORDS - 1 else u64(mask.middle) | u64(mask.tail) << u64(32)
    return byte(np.multiply(flags, u64(0x0102040810204080)) >> u64(56))


@rule
def count_legal(mask: Any) -> int:
    count = 0
    for word in range(NUM_WORDS):
        count += wide(BIT_COUNT[packed(mask, word)])
    return count


@rule
def nth_legal(mask: Any, position: int) -> int:
    """Free of branches, since a processor could predict none of them."""
    word = skipped = passed = 0
    for each in range(NUM_WORDS - 1):
        count = wide(BIT_COUNT[packed(mask, each)])
        passed += count
        word += int(passed <= position)
        skipped += int(passed <= position) * count
    return 8 * word + wide(NTH_BIT[packed(mask, word), byte(position - skipped)])


@kernel
def choose_evenly(masks: Array, key: int, actions: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        count = count_legal(masks[row])
        actions[row] = nth_legal(masks[row], below(keyed(key, row), count)) if count else 0


@kernel
def choose_by_logits(logits: Array, masks: Array, uniforms: Array, actions: Array, log_probabilities: Array) -> None:
    """Sample each row's softmax over its legal actions. `logits` may stop after the last one in use."""
    width = min(logits.shape[1], NUM_ACTIONS)
    for row in range(len(logits)):
        top = -math.inf
        for action in range(width):
            top = max(top, logits[row, action] if masks[row, action] else -math.inf)
        total = 0.0
        chosen = 0
        uniform = uniforms[row]
        for action in range(width):
            if masks[row, action]:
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
