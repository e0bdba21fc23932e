"""Improve, report and save, until the run is done."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bonny_env.compiler import running_time
from bonny_env.errors import FileInUseError
from bonny_env.policy import AnyPolicy
from bonny_env.support import Json, when_free
from bonny_train.run.learner import FrozenPolicy, Learner
from bonny_train.run.monitor import Callback, Measuring, Monitor, Progress, asks_to_stop
from bonny_train.run.process_group import ProcessGroup
from bonny_train.run.storage.checkpoints import Checkpoint, Counters
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.metrics import refuse_taken


class Interruption:
    """Within its `with`, Ctrl-C and SIGTERM raise `KeyboardInterrupt`. Off the main thread it does nothing."""

    def __init__(self) -> None:
        self.has_come = False
        self._is_deferred = False

    def __enter__(self) -> "Interruption":
        is_main = threading.current_thread() is threading.main_thread()
        self._usual = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM) if is_main
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """In here a signal only sets `has_come`, unless it is a second one."""
        self._is_deferred = True
        try:
            yield
        finally:
            self._is_deferred = False

    def _note(self, *_: object) -> None:
        is_first, self.has_come = not self.has_come, True
        if not (is_first and self._is_deferred):
            raise KeyboardInterrupt


#: An update can be long, and is given up at a signal. The run then saves a state that is at most this much older.
CAPTURE_SECONDS = 1.0


class Plan(NamedTuple):
    """The settings of a `Config` that the loop needs."""

    seed: int
    checkpoint_seconds: float
    #: From the steps and the seconds so far, to the share of the run that is done.
    progress: Callable[[int, float], float]


class SettingChecks(Protocol):
    """They raise if the learner has ignored a setting."""

    def check_after_first_update(self) -> None: ...

    def check_at_the_end(self) -> None: ...


class Stages(Protocol):
    """A `Curriculum`."""

    def stage(self, opponents: object, weights: Sequence[float] | None) -> Json: ...

    def begin(self, stage: Json, learner: Learner) -> None: ...


class _State(NamedTuple):
    checkpoint: Checkpoint
    policy: FrozenPolicy


class Loop:
    """Goes on from the folder's checkpoint, if it has one. Of several workers, only the first worker writes."""

    def __init__(
        self,
        learner: Learner,
        metadata: Json,
        plan: Plan,
        folder: RunFolder,
        group: ProcessGroup,
        checks: SettingChecks,
        curriculum: Stages,
    ) -> None:
        self._curriculum = curriculum
        #: The stage that the callback has last asked for.
        self.wanted_stage: Json | None = None
        self._learner = learner
        #: For each checkpoint.
        self._metadata = metadata
        self._plan = plan
        self._folder = folder
        self._group = group
        self._checks = checks
        self._now = Counters()
        self._writing = threading.Lock()
        self._is_closed = False
        self._resume()
        self._captured = self._saved = self._capture()
        #: Whether the last save was put off, since a reader had a file open.
        self._is_behind = False
        if group.rank == 0:
            folder.keep_other_policy(self._captured.policy.file)
        self._save()

    @property
    def saved(self) -> tuple[Counters, FrozenPolicy]:
        """Where the run stands in its folder."""
        return self._saved.checkpoint.counters, self._saved.policy

    def run(
        self,
        measuring: Measuring,
        rivals: Mapping[str, AnyPolicy],
        callback: Callback | None,
        interruption: Interruption,
    ) -> None:
        monitor = Monitor(measuring, self._folder, rivals, self._now) if self._group.rank == 0 else None
        sees_every_read = monitor is not None and self._now.updates == 0
        is_logged, stop = True, False
        try:
            while self._done < 1 and not stop:
                is_logged = False
                metrics = self._improve()
                policy = functools.cache(self._freeze)
                if self._is_closed:
                    return
                if sees_every_read and self._now.updates == 1:
                    self._checks.check_after_first_update()
                if monitor is not None:
                    metrics = monitor.note(self._now, metrics, policy)
                is_logged = True
                if monitor is not None and callback is not None:
                    progress = Progress(
                        self._now.steps, self._now.seconds, self._done, metrics, policy().player, self._want
                    )
                    stop = asks_to_stop(callback(progress))
                stop, stage = self._group.gather((stop, self.wanted_stage))[0]
                with interruption.deferred():
                    self._begin(stage)
                stop = stop or interruption.has_come  # a library may swallow the exception
                self._save_if_due(stop or self._done >= 1, interruption)
            self.close()
            if sees_every_read and self._done >= 1:
                self._checks.check_at_the_end()
        except KeyboardInterrupt:
            interruption.has_come = True
            if is_logged:  # an update whose measurement was cut short is done again, so that its row is not lost
                self._captured = self._capture()
            self.close()
        except FloatingPointError as error:
            raise FloatingPointError(
                f"training broke down at step {self._now.steps:,}: {error}. {self._folder.path} keeps its last good "
                "policy; try a lower learning_rate"
            ) from None

    def close(self) -> None:
        """Save the state that was last captured, and nothing after it. Another thread may call this."""
        with self._writing:
            was_open, self._is_closed = not self._is_closed, True
            if was_open and (self._is_behind or self._saved is not self._captured):
                when_free(self._write)

    @property
    def _done(self) -> float:
        return self._plan.progress(self._now.steps, self._now.seconds)

    def _want(self, opponents: object, weights: Sequence[float] | None) -> None:
        self.wanted_stage = self._curriculum.stage(opponents, weights)

    def _begin(self, stage: Json | None) -> None:
        if stage is not None and stage != self._metadata.get("stage"):
            self._curriculum.begin(stage, self._learner)
            self._metadata = self._metadata | {"stage": stage}

    def _improve(self) -> dict[str, float]:
        start = running_time()
        steps, updates, seconds = self._now
        learned, metrics = self._learner.improve(updates, self._done)
        refuse_taken(metrics)
        taken = self._group.gather(running_time() - start)[0]
        self._now = Counters(steps + int(learned), updates + 1, seconds + taken)
        return {name: float(value) for name, value in metrics.items()} | {
            "steps_per_second": int(learned) / max(taken, 1e-9)
        }

    def _save_if_due(self, is_ending: bool, interruption: Interruption) -> None:
        seconds = self._now.seconds
        is_due = is_ending or seconds - self._saved.checkpoint.counters.seconds >= self._plan.checkpoint_seconds
        if is_due or seconds - self._captured.checkpoint.counters.seconds >= CAPTURE_SECONDS:
            self._captured = self._capture()
        if is_due or self._is_behind:
            with interruption.deferred():
                self._save()
            if interruption.has_come and not is_ending:
                raise KeyboardInterrupt

    def _freeze(self) -> FrozenPolicy:
        return FrozenPolicy(
            self._learner.policy(),
            {"algo": self._metadata["learner"], "seed": self._plan.seed, "steps": self._now.steps},
        )

    def _capture(self) -> _State:
        """Every worker must call this, for each has games of its own."""
        arrays = {name: np.array(array) for name, array in self._learner.snapshot().items()}
        return _State(Checkpoint(self._now, self._metadata, arrays), self._freeze())

    def _save(self) -> None:
        """If a reader has a file open, the run goes on, and tries again after its next update."""
        with self._writing, contextlib.suppress(FileInUseError):
            if not self._is_closed:
                self._write()

    def _write(self) -> None:
        captured = self._captured
        stored = captured.policy.file  # which raises if the weights are NaN
        self._saved, self._is_behind = captured, True
        if self._group.rank == 0:
            if captured.checkpoint.arrays:
                self._folder.checkpoints.save(captured.checkpoint)
            stored.save(self._folder.policy)
        self._is_behind = False

    def _resume(self) -> None:
        checkpoint = self._folder.checkpoints.newest()
        if checkpoint is not None:
            try:
                self._begin(checkpoint.metadata.get("stage"))
                self._learner.restore(checkpoint.arrays)
            except (KeyError, RuntimeError, ValueError) as error:
                reason = " ".join(str(error).split())
                raise ValueError(
                    f"the checkpoint in {self._folder.path} does not fit this network and config: {reason}"
                ) from None
            self._now = checkpoint.counters
