"""A run's folder: its config, versions, metrics, checkpoints and policy."""

from __future__ import annotations

import itertools
import json
import platform
import time
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from bonny_agents.arena.results import versions
from bonny_agents.storage import tensor_file
from bonny_agents.storage.policy_file import FILE_NAME
from bonny_env.formats import files
from bonny_train.run import config as configs
from bonny_train.run.config import Config

CHECKPOINT_FORMAT = 1
METRICS_FORMAT = 1
CONFIG_NAME = "config.toml"
#: If the newest checkpoint is damaged, the one before it still serves.
CHECKPOINTS_KEPT = 2


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / FILE_NAME
        self.config = path / CONFIG_NAME
        self.metrics = path / "metrics.jsonl"
        self._checkpoints = path / "checkpoints"

    @classmethod
    def fresh(cls, config: Config) -> RunFolder:
        """The folder that `out` names, or else a new one under runs/."""
        if config.out is not None:
            return cls(files.as_path(config.out))
        stem = f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{config.rules.num_players}p"
        for attempt in itertools.count():
            path = Path(f"{stem}-{attempt}" if attempt else stem)
            try:
                path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
        return cls(path)

    def lock(self) -> filelock.BaseFileLock:
        """Claim the folder, until the lock is released or the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", thread_local=False)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another run is using {self.path}") from None
        return lock

    def refuse_if_taken(self) -> None:
        if any(each.exists() for each in (self.config, self.policy, self.metrics, self._checkpoints)):
            raise FileExistsError(f"{self.path} holds a run already: continue it with --resume, or name another folder")

    def describe(self, config: Config) -> None:
        left_out = ("out", *(configs.NATIVE_ONLY if config.algo == "sb3" else ()))
        settings = {key: value for key, value in config.to_dict().items() if key not in left_out}
        files.write_atomically(self.config, tomli_w.dumps({"format": configs.FORMAT} | settings).encode())
        used = {"format": 1, "python": platform.python_version(), "torch": version("torch"), **versions()}
        files.write_atomically(self.path / "versions.json", json.dumps(used, indent=2).encode())

    def save_checkpoint(self, counters: dict[str, Any], arrays: tensor_file.Arrays) -> None:
        self._checkpoints.mkdir(exist_ok=True)
        path = self._checkpoints / f"{counters['updates']:010}.safetensors"
        tensor_file.write(path, "checkpoint", CHECKPOINT_FORMAT, counters, arrays)
        for old in [each for each in self._saved() if each < path][: 1 - CHECKPOINTS_KEPT]:
            old.unlink()

    def load_checkpoint(self) -> tuple[dict[str, Any], tensor_file.Arrays] | None:
        """The newest checkpoint that is whole, or None if the run had saved none."""
        damage = None
        for path in reversed(self._saved()):
            try:
                found = tensor_file.read(path, "checkpoint", CHECKPOINT_FORMAT)
            except ValueError as error:
                damage = damage or error
                continue
            if damage:
                warnings.warn(f"{damage}. Going on from {path.name}.", stacklevel=2)
            return found
        if damage:
            raise damage
        return None

    def read_metrics(self) -> list[dict[str, Any]]:
        """Every whole line. A run that was killed may have left half of one."""
        lines = self.metrics.read_text().splitlines(keepends=True) if self.metrics.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics.open("a") as file:
            file.write(json.dumps({"format": METRICS_FORMAT} | row) + "\n")

    def drop_metrics_after(self, steps: int) -> None:
        """Work since the checkpoint is about to be done again."""
        kept = [json.dumps(row) + "\n" for row in self.read_metrics() if row["steps"] <= steps]
        files.write_atomically(self.metrics, "".join(kept).encode())

    def _saved(self) -> list[Path]:
        return sorted(self._checkpoints.glob("*.safetensors"))
