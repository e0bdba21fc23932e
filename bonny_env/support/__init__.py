"""Types of arrays, checks of arguments, files, threads and extras. Nothing here knows the game."""

from bonny_env.support.arrays import (
    CACHE_LINE,
    Array,
    Arrays,
    Bits,
    Doubles,
    Events,
    Floats,
    Ints,
    Mask,
    Record,
    aligned,
    as_actions,
    as_flags,
    as_rows,
    plain,
)
from bonny_env.support.checks import Json, PathLike
from bonny_env.support.extras import import_extra, needs_extra
from bonny_env.support.files import as_path, exclusive, side_output, when_free
from bonny_env.support.printing import as_cell, counted, distinct_labels, one_line, printable
from bonny_env.support.ray_session import connected
from bonny_env.support.settings import Check, FrozenDict, check_fields, choice, real, setting, whole
from bonny_env.support.threads import available_cores, default_threads, one_blas_thread
from bonny_env.support.user_code import code_name, eval_mode, has_name, imported, place_of

__all__ = [
    "CACHE_LINE",
    "Array",
    "Arrays",
    "Bits",
    "Check",
    "Doubles",
    "Events",
    "Floats",
    "FrozenDict",
    "Ints",
    "Json",
    "Mask",
    "PathLike",
    "Record",
    "aligned",
    "as_actions",
    "as_cell",
    "as_flags",
    "as_path",
    "as_rows",
    "available_cores",
    "check_fields",
    "choice",
    "code_name",
    "connected",
    "counted",
    "default_threads",
    "distinct_labels",
    "eval_mode",
    "exclusive",
    "has_name",
    "import_extra",
    "imported",
    "needs_extra",
    "one_blas_thread",
    "one_line",
    "place_of",
    "plain",
    "printable",
    "real",
    "setting",
    "side_output",
    "when_free",
    "whole",
]
