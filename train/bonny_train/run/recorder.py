"""Lets a training loop that does not go through `train` leave an ordinary run."""

import contextlib
from collections.abc import Mapping
from typing import Self

from bonny_agents import PolicyFile
from bonny_env.errors import FileInUseError
from bonny_env.support import when_free
from bonny_train.run.settings.config import Config
from bonny_train.run.storage.folder import RunFolder


class RunRecorder:
    """Writes a run's folder, which `bonny arena` and `bonny curves` read. It needs no Torch.

    A folder that holds a run already raises `FileExistsError`, unless that run never saved what it had learned.
    Within its `with`, the folder is this run's alone.

    Args:
        config: what describes the run. Its `out` is the folder.
        learner: the method's name. In curves it serves as the label, unless the config has one.
        framework: the package whose version is recorded.
    """

    def __init__(self, config: Config, learner: str, framework: str) -> None:
        self._config, self._learner, self._framework = config, learner, framework
        self._folder = RunFolder(RunFolder.fresh(config.out, config.rules.num_players).path, framework)
        self._folder.refuse_if_taken(can_resume=False)
        self._held = contextlib.ExitStack()
        self._unsaved: PolicyFile | None = None
        self.path = self._folder.path

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as held:
            held.enter_context(self._folder.lock())
            self._folder = RunFolder(self.path, self._framework)  # another run may have come and gone
            self._folder.refuse_if_taken(can_resume=False)
            self._folder.begin(self._config, {"learner": self._learner, "label": self._learner}, [])
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            when_free(self._flush)

    def log(self, steps: int, seconds: float, metrics: Mapping[str, float]) -> None:
        """Add a row to `metrics.jsonl`."""
        numbers = {name: float(value) for name, value in metrics.items()}
        self._folder.metrics.append({"steps": int(steps), "seconds": round(seconds, 3)} | numbers)
        with contextlib.suppress(FileInUseError):
            self._flush()

    def save(self, policy: PolicyFile) -> None:
        """Replace `policy.safetensors`. Weights that are not finite raise `ValueError`, and the last ones stay.

        While a reader keeps the file from being replaced, as on Windows, the policy waits for the next chance.
        """
        policy.check()
        self._unsaved = policy
        with contextlib.suppress(FileInUseError):
            self._flush()

    def _flush(self) -> None:
        if self._unsaved is not None:
            self._unsaved.save(self._folder.policy)
            self._unsaved = None
