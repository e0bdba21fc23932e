"""Arrays with a JSON description, as safetensors: what policy files and checkpoints are made of."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from bonny_env.formats import files
from bonny_env.support import checks

Arrays = dict[str, NDArray[Any]]

MAX_BYTES = 4 * 2**30
#: What safetensors raises for a damaged file, and for a type of number that NumPy lacks.
UNREADABLE = (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError)


def write(path: Path, kind: str, version: int, description: Mapping[str, Any], arrays: Arrays) -> None:
    header = json.dumps({"kind": kind, "format": version, **description})
    files.write_atomically(path, safetensors.numpy.save(packed(arrays), {"bonny": header}))


def packed(arrays: Arrays) -> Arrays:
    """safetensors stores an array's memory as it lies."""
    return {name: np.require(array, requirements="C") for name, array in arrays.items()}


def read(path: Path, kind: str, newest: int, with_arrays: bool = True) -> tuple[dict[str, Any], Arrays]:
    """The description and the arrays. A file of another kind, or a damaged one, raises `ValueError`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = files.parse_json((file.metadata() or {}).get("bonny", "{}"))
            arrays = {name: file.get_tensor(name) for name in (file.keys() if with_arrays else ())}
    except UNREADABLE as error:
        raise ValueError(f"{path} is cut off, damaged or no safetensors file: {error}") from None
    found = description.get("kind") if isinstance(description, dict) else None
    if found != kind:
        hint = ", but a checkpoint: name its run's folder" if found == "checkpoint" else ""
        raise ValueError(f"{path} is not a Bonny {kind} file{hint}")
    with checks.errors_about(path):
        checks.format_version(kind, description.get("format"), newest)
    return description, arrays
