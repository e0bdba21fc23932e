"""Lets a training loop that does not go through `train` leave an ordinary run, and resume it."""

import contextlib
from collections.abc import Mapping
from typing import Self

from bonny_agents import PolicyFile
from bonny_env.errors import FileInUseError
from bonny_env.support import Arrays, checks, files, when_free
from bonny_train.run.resuming import resumed, with_absolute_names
from bonny_train.run.settings.config import Config
from bonny_train.run.settings.config_values import names_in
from bonny_train.run.storage.checkpoints import Checkpoint, Counters
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import OpponentFiles, absolute_name, copy_or_name


class RunRecorder:
    """Lets a loop of your own write a run's folder, which `bonny arena` and `bonny curves` read. It needs no Torch.

    A folder that holds a run already raises `FileExistsError`, unless that run never saved what it had learned. Within
    its `with`, the folder is this run's alone.

    Args:
        config: This describes the run. Its `out` is the folder.
        learner: This is the method's name. In curves it serves as the label, unless the config has one.
        framework: The version of this package is recorded.
        resume: If true, the run in the folder goes on. Another learner, or a setting that cannot change, is refused.
    """

    def __init__(self, config: Config, learner: str, framework: str, *, resume: bool = False) -> None:
        named = resumed(config, learner, {}) if resume else config
        self._config = with_absolute_names(named)
        self._learner = learner
        self._framework = framework
        self._resumes = resume
        #: This is the run's folder.
        self.path = RunFolder.fresh(config.out, config.rules.num_players).path
        self._folder = RunFolder(self.path, framework)
        copies = self._folder.opponents if resume else None
        self._others = OpponentFiles.named(named.opponents, (), named.rule_range, copies)
        if resume:
            self._others.refuse_other_opponents(self._folder.recorded_opponents())
        else:
            self._folder.refuse_if_taken(can_resume=False)
        self._held = contextlib.ExitStack()
        self._unsaved: PolicyFile | None = None
        #: Within the `with` of a resumed run, this is its last checkpoint, with `counters` and `arrays`. Otherwise it
        #: is None.
        self.checkpoint: Checkpoint | None = None

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as held:
            held.enter_context(self._folder.lock())
            self._folder = RunFolder(self.path, self._framework)  # another run may have come and gone
            if self._resumes:
                self._go_on()
            else:
                self._folder.refuse_if_taken(can_resume=False)
                method = {"learner": self._learner, "label": self._learner}
                self._folder.begin(self._config, method, self._others.identities())
            self._others.keep_copies(self._folder.opponents)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            when_free(self._flush)

    def opponent(self, name: str) -> PolicyFile:
        """Return a network among the config's `opponents`, as it was when the run began."""
        if absolute_name(name) not in names_in(self._config.opponents):
            raise ValueError(f"{name} is not among the config's opponents")
        return PolicyFile.load(copy_or_name(name, self._folder.opponents), self._config.rules)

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

    def save_checkpoint(self, steps: int, updates: int, seconds: float, arrays: Arrays) -> None:
        """Store the NumPy arrays from which the run can go on. The newest two checkpoints are kept."""
        metadata = {"learner": self._learner, "settings": self._config.fixed_settings()}
        counters = Counters(
            steps=checks.whole_number("steps", steps, 0, 2**63 - 1),
            updates=checks.whole_number("updates", updates, 0, 10**10 - 1),
            seconds=checks.number("seconds", seconds, 0),
        )
        self._folder.checkpoints.save(Checkpoint(counters, metadata, arrays))

    def _go_on(self) -> None:
        """What the run wrote after its last checkpoint is set aside."""
        self.checkpoint = self._folder.checkpoints.newest()
        steps = self.checkpoint.counters.steps if self.checkpoint else 0
        self._folder.resume(self._config)
        self._folder.drop_after(steps)
        if self._folder.steps_of_policy() not in (steps, None):
            files.set_aside(self._folder.policy, "is not the policy of the checkpoint that the run goes on from")

    def _flush(self) -> None:
        if self._unsaved is not None:
            self._unsaved.save(self._folder.policy)
            self._unsaved = None
