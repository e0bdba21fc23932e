"""Arrays with a JSON description, as safetensors: what policy files and checkpoints are made of."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from bonny_env.support import Arrays, Json, checks, files

#: What safetensors raises for a damaged file, and for a type of number that NumPy lacks.
UNREADABLE = (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError)


def write(path: Path, kind: str, version: int, description: Mapping[str, object], arrays: Arrays) -> None:
    arrays = packed(arrays)
    header = json.dumps({"kind": kind, "format": version, **description, "sha256": checksum(arrays)})
    files.write_atomically(path, safetensors.numpy.save(arrays, {"bonny": header}))


def checksum(arrays: Arrays) -> str:
    """Of the arrays' bytes, in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def packed(arrays: Arrays) -> Arrays:
    """safetensors stores an array's memory as it lies."""
    return {name: np.require(array, requirements="C") for name, array in arrays.items()}


def read(path: Path, kind: str, newest: int, with_arrays: bool = True) -> tuple[Json, Arrays]:
    """The description and the arrays. A file of another kind, or a damaged one, raises `ValueError`."""
    files.refuse_if_huge(path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = files.parse_json((file.metadata() or {}).get("bonny", "{}"))
            arrays = {name: file.get_tensor(name) for name in (file.keys() if with_arrays else ())}
    except UNREADABLE as error:
        if zipfile.is_zipfile(path):
            raise ValueError(
                f"{path} is a zip archive, as Stable-Baselines3 and Torch save, and Bonny unpickles none: load it "
                "yourself, wrap it in SB3Policy or TorchPolicy, and on the command line name that as module:attribute"
            ) from None
        raise ValueError(f"{path} is cut off, damaged or no safetensors file: {error}") from None
    found = description.get("kind") if isinstance(description, dict) else None
    if found != kind:
        hint = ", but a checkpoint: name its run's folder" if found == "checkpoint" else ""
        raise ValueError(f"{path} is not a Bonny {kind} file{hint}")
    with checks.errors_about(path):
        checks.format_version(kind, description.get("format"), newest)
    if with_arrays and "sha256" in description and description["sha256"] != checksum(arrays):
        raise ValueError(f"{path} is damaged: its numbers are not those that were saved, by their sha256")
    return description, arrays
