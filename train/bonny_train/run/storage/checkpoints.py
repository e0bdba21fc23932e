"""A run's checkpoints. Whatever else lies among them is left alone."""

import contextlib
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from bonny_agents.storage import tensor_file
from bonny_env.support import Arrays, Json, files

FORMAT = 1
#: If the newest checkpoint is damaged, the one before it still serves.
KEPT = 2
_NAME = re.compile(r"[0-9]{10}\.safetensors")


class Counters(NamedTuple):
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0


class Checkpoint(NamedTuple):
    counters: Counters
    #: The name of the run's learner, its fixed settings, and any `stage` of a curriculum. Version 0.1 stored none.
    metadata: Json
    arrays: Arrays


class Checkpoints:
    """A file is the run's own if its name is its number of updates, and it has the run's id."""

    def __init__(self, path: Path, run_id: str | None) -> None:
        self.path, self._run_id = path, run_id

    def save(self, checkpoint: Checkpoint) -> None:
        self.path.mkdir(exist_ok=True)
        path = self.path / f"{checkpoint.counters.updates:010}.safetensors"
        if path.exists() and not self._is_own(path):
            files.set_aside(path, "is no whole checkpoint of this run")
        description = checkpoint.counters._asdict() | checkpoint.metadata | {"run": self._run_id}
        tensor_file.write(path, "checkpoint", FORMAT, description, checkpoint.arrays)
        older = [each for each in self._numbered() if each < path and self._is_own(each)]
        fallbacks = KEPT - 1
        for stale in older[:-fallbacks]:
            with contextlib.suppress(OSError):
                stale.unlink()

    def newest(self, with_arrays: bool = True) -> Checkpoint | None:
        """The newest that is whole, or None if the run has none. If it has only damaged ones, that raises."""
        damage = None
        for path in reversed(self._numbered()):
            try:
                found = self._read(path, with_arrays)
            except ValueError as error:
                damage = damage or error
                continue
            if found is not None:
                if damage and with_arrays:
                    warnings.warn(f"{damage}. Going on from {path.name}.", stacklevel=2)
                return found
        if damage:
            raise damage
        return None

    def of_the_start(self) -> list[Path]:
        """The one from before the first update, if the run has it."""
        return [path for path in self._numbered() if int(path.stem) == 0 and self._is_own(path)]

    def run_ids(self) -> set[str | None]:
        """Of all the runs that have a whole checkpoint here."""
        found = set()
        for path in self._numbered():
            with contextlib.suppress(ValueError):
                found.add(tensor_file.read(path, "checkpoint", FORMAT, False)[0].get("run"))
        return found

    def _read(self, path: Path, with_arrays: bool) -> Checkpoint | None:
        """None for another run's, or one under another name."""
        description, arrays = tensor_file.read(path, "checkpoint", FORMAT, with_arrays)
        if description.get("run") != self._run_id or description.get("updates") != int(path.stem):
            return None
        counters = [description.get(name) for name in Counters._fields]
        if not all(isinstance(each, int | float) for each in counters):
            raise ValueError(f"{path} is damaged: it lacks its counters")
        metadata: dict[str, Any] = {
            key: description[key] for key in ("learner", "settings", "stage") if key in description
        }
        return Checkpoint(Counters._make(counters), metadata, arrays)

    def _is_own(self, path: Path) -> bool:
        try:
            return path.is_file() and self._read(path, False) is not None
        except ValueError:
            return False

    def _numbered(self) -> list[Path]:
        return sorted(path for path in self.path.glob("*.safetensors") if _NAME.fullmatch(path.name) and path.is_file())
