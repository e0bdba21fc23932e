"""Lets a training loop that does not go through `train` leave an ordinary run."""

import contextlib
from collections.abc import Mapping
from typing import Self

from bonny_agents import PolicyFile
from bonny_train.run.config import Config
from bonny_train.run.folder import RunFolder


class RunRecorder:
    """Writes a run's folder, which `bonny arena` and `bonny curves` read. It needs no Torch.

    A folder that holds a run already raises `FileExistsError`. Within its `with`, the folder is this run's alone.

    Args:
        config: what describes the run. Its `out` is the folder.
        learner: the method's name, which keeps its curves apart from other methods'.
        framework: the package whose version is recorded.
    """

    def __init__(self, config: Config, learner: str, framework: str) -> None:
        self._config, self._learner = config, learner
        self._folder = RunFolder(RunFolder.fresh(config.out, config.rules.num_players).path, framework)
        self._folder.refuse_if_taken("name another folder")
        self._held = contextlib.ExitStack()
        self.path = self._folder.path

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as held:
            held.enter_context(self._folder.lock())
            self._folder.refuse_if_taken("name another folder")
            self._folder.begin(self._config, {"learner": self._learner}, [])
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def log(self, steps: int, seconds: float, metrics: Mapping[str, float]) -> None:
        """Add a row to `metrics.jsonl`."""
        numbers = {name: float(value) for name, value in metrics.items()}
        self._folder.metrics.append({"steps": int(steps), "seconds": round(seconds, 3)} | numbers)

    def save(self, policy: PolicyFile) -> None:
        """Replace `policy.safetensors`. Weights that are not finite raise `ValueError`, and the last ones stay."""
        policy.check()
        policy.save(self._folder.policy)
