"""Improve, report and save, until the run is done."""

import functools
import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bonny_env.compiler.jit import running_time
from bonny_env.policy import AnyPolicy
from bonny_train.run.checkpoints import Checkpoint, Counters
from bonny_train.run.config import Config
from bonny_train.run.folder import RunFolder
from bonny_train.run.frozen import FrozenPolicy
from bonny_train.run.learner import Learner
from bonny_train.run.metrics import refuse_taken
from bonny_train.run.monitor import Callback, Monitor, Progress
from bonny_train.run.process_group import ProcessGroup
from bonny_train.run.signals import Interruption

#: An update can be long, and is given up at a signal. The run then saves a state that is at most this much older.
CAPTURE_SECONDS = 1.0


class _State(NamedTuple):
    checkpoint: Checkpoint
    policy: FrozenPolicy


class Loop:
    """Goes on from the folder's checkpoint, if it has one. Of several workers, only the first worker writes."""

    def __init__(self, config: Config, folder: RunFolder, learner: Learner, name: str, group: ProcessGroup) -> None:
        self._config, self._folder, self._learner, self._name, self._group = config, folder, learner, name, group
        self._now = Counters()
        self._writing, self._is_closed = threading.Lock(), False
        self._resume()
        self._captured = self._capture()
        if group.rank == 0:
            folder.keep_other_policy(self._captured.policy.file)
        self._save()

    @property
    def saved(self) -> tuple[Counters, FrozenPolicy]:
        """Where the run stands in its folder."""
        return self._saved.checkpoint.counters, self._saved.policy

    def run(self, rivals: Mapping[str, AnyPolicy], callback: Callback | None, interruption: Interruption) -> None:
        monitor = Monitor(self._config, self._folder, rivals, self._now) if self._group.rank == 0 else None
        is_between_updates, stop = True, False
        try:
            while self._done < 1 and not stop:
                is_between_updates = False
                metrics = self._improve()
                is_between_updates = True
                if self._is_closed:
                    return
                stop = self._group.gather(monitor is not None and self._report(monitor, metrics, callback))[0]
                stop = stop or interruption.has_come  # a library may have swallowed the exception
                self._save_if_due(stop or self._done >= 1, interruption)
        except KeyboardInterrupt:
            interruption.has_come = True
            if is_between_updates:
                self._captured = self._capture()
            self.close()
        except FloatingPointError as error:
            raise FloatingPointError(
                f"training broke down at step {self._now.steps:,}: {error}. {self._folder.path} keeps its last good "
                "policy; try a lower learning_rate"
            ) from None

    def close(self) -> None:
        """Save the state that was last captured, and nothing after it. Another thread may call this."""
        self._save(is_last=True)

    @property
    def _done(self) -> float:
        return self._config.progress(self._now.steps, self._now.seconds)

    def _improve(self) -> dict[str, float]:
        start, (steps, updates, seconds) = running_time(), self._now
        learned, metrics = self._learner.improve(updates, self._done)
        refuse_taken(metrics)
        taken = self._group.gather(running_time() - start)[0]
        self._now = Counters(steps + int(learned), updates + 1, seconds + taken)
        return {name: float(value) for name, value in metrics.items()} | {
            "steps_per_second": int(learned) / max(taken, 1e-9)
        }

    def _report(self, monitor: Monitor, metrics: dict[str, float], callback: Callback | None) -> bool:
        """Returns whether the callback has asked to stop."""
        policy = functools.cache(self._freeze)
        metrics = monitor.note(self._now, metrics, policy)
        if callback is None:
            return False
        return callback(Progress(self._now.steps, self._now.seconds, self._done, metrics, policy().player)) is False

    def _save_if_due(self, is_ending: bool, interruption: Interruption) -> None:
        seconds = self._now.seconds
        is_due = is_ending or seconds - self._saved.checkpoint.counters.seconds >= self._config.checkpoint_seconds
        if is_due or seconds - self._captured.checkpoint.counters.seconds >= CAPTURE_SECONDS:
            self._captured = self._capture()
        if is_due:
            with interruption.deferred():
                self._save()
            if interruption.has_come and not is_ending:
                raise KeyboardInterrupt

    def _freeze(self) -> FrozenPolicy:
        return FrozenPolicy(
            self._learner.policy(), {"algo": self._name, "seed": self._config.seed, "steps": self._now.steps}
        )

    def _capture(self) -> _State:
        """Every worker must call this, for each has games of its own."""
        arrays = {name: np.array(array) for name, array in self._learner.snapshot().items()}
        metadata = {"learner": self._name, "settings": self._config.fixed_settings()}
        return _State(Checkpoint(self._now, metadata, arrays), self._freeze())

    def _save(self, is_last: bool = False) -> None:
        with self._writing:
            captured = self._captured
            if self._is_closed:
                return
            self._is_closed, stored = is_last, captured.policy.file  # which raises if the weights are NaN
            if self._group.rank == 0:
                if captured.checkpoint.arrays:
                    self._folder.checkpoints.save(captured.checkpoint)
                stored.save(self._folder.policy)
            self._saved = captured

    def _resume(self) -> None:
        checkpoint = self._folder.checkpoints.newest()
        if checkpoint is not None:
            try:
                self._learner.restore(checkpoint.arrays)
            except (KeyError, RuntimeError, ValueError) as error:
                reason = " ".join(str(error).split())
                raise ValueError(
                    f"the checkpoint in {self._folder.path} does not fit this network and config: {reason}"
                ) from None
            self._now = checkpoint.counters
