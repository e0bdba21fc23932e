"""The benchmark's journal: a folder with a match's journal for each policy and task."""

import contextlib
import os
from pathlib import Path

from bonny_agents.suite.tasks import SUITES
from bonny_env.support import PathLike, as_path, exclusive


class JournalFolder:
    """The files of the first suite lie at its top, and those of a later one in a folder with that suite's name."""

    def __init__(self, path: PathLike) -> None:
        self._path = as_path(path)
        if self._path.exists() and not self._path.is_dir():
            raise ValueError(f"the benchmark's journal is a folder, with a file for each task, and {path} is a file")

    def suite(self, wanted: str | None) -> str | None:
        """The one that it began with, or else the wanted one."""
        began = next((suite for suite in SUITES if any(self._of_suite(suite).glob("policy-*/*.jsonl"))), None)
        if began and wanted and began != wanted:
            raise ValueError(f"the journal {self._path} began with {began}: give {wanted} a folder of its own")
        return began or wanted

    def of_policy(self, suite: str, index: int) -> Path:
        return self._of_suite(suite) / f"policy-{index + 1}"

    def claim(self) -> contextlib.AbstractContextManager[object]:
        """Each task's file has a lock too, but there a second benchmark could stop the first."""
        if self._path.exists() and not os.access(self._path, os.W_OK):
            return contextlib.nullcontext()
        self._path.mkdir(parents=True, exist_ok=True)
        return exclusive(self._path / ".lock", f"another benchmark is using the journal {self._path}")

    def _of_suite(self, suite: str) -> Path:
        return self._path if suite == SUITES[0] else self._path / suite
