"""Tools for writing Numba code: decorators, a disk cache and vector instructions. They know nothing of the game."""

from bonny_env.compiler.intrinsics import (
    WORD,
    copy_record,
    count_bits,
    fetch_ahead,
    fill,
    laid_over,
    pack_bits,
    unpack_bits,
)
from bonny_env.compiler.jit import (
    INLINED,
    IS_COMPILED,
    bind,
    bound,
    byte,
    callback,
    kernel,
    rows_from,
    rule,
    running_time,
    wide,
)

__all__ = [
    "INLINED",
    "IS_COMPILED",
    "WORD",
    "bind",
    "bound",
    "byte",
    "callback",
    "copy_record",
    "count_bits",
    "fetch_ahead",
    "fill",
    "kernel",
    "laid_over",
    "pack_bits",
    "rows_from",
    "rule",
    "running_time",
    "unpack_bits",
    "wide",
]
