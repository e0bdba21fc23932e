"""Data-parallel training through Ray Train: every worker plays and learns, and gradients are averaged.

The run's folder must have one path on all nodes. The workers resume from it after a failure, and
the driver follows them, and asks them to stop, through files in it.
"""

import dataclasses
import functools
import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

import ray
import torch
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer, get_device
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bonny_env.policy import AnyPolicy
from bonny_env.support import connected, files
from bonny_train.run.curriculum import Curriculum
from bonny_train.run.learner import Learner
from bonny_train.run.loop import Interruption, Loop
from bonny_train.run.monitor import Callback, Measuring, Progress, asks_to_stop
from bonny_train.run.process_group import ProcessGroup, torch_threads
from bonny_train.run.settings.config import Config, part_of
from bonny_train.run.starting import open_loop
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.metrics import Row
from bonny_train.run.storage.opponent_files import OpponentFiles

MAX_RESTARTS = 10
#: How often the driver and the workers look for each other's files, in seconds.
_POLL = 0.1
#: How long an interrupted driver waits for a first worker that may have died.
_PATIENCE = 60

MakeWorker = Callable[[Config, list[AnyPolicy], ProcessGroup], Learner]


class _MessageFiles:
    """The files through which the driver and the workers of one attempt speak."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: From the driver: stop after this update, or at once.
        self.stop, self.interrupt = folder / "stop", folder / "interrupt"
        #: From the driver: the opponents that its callback has last asked for.
        self.stage = folder / "stage"
        #: From the workers: the first of them may be writing, and an error that a restart would only meet again.
        self.writing, self.failure = folder / "writing", folder / "failure"


def run(
    config: Config,
    folder: RunFolder,
    name: str,
    make: MakeWorker,
    saved_policy: Callable[[], object],
    callback: Callback | None,
) -> None:
    """Each worker loads the opponents for itself. A `KeyboardInterrupt` passes through, once the run is saved.

    The callback's policy is that of the last checkpoint.
    """

    def set_opponents(opponents: object, weights: Sequence[float] | None) -> None:
        files.write_atomically(
            notes.stage, json.dumps(Curriculum(config, folder, name).stage(opponents, weights)).encode()
        )

    def report(row: Row) -> object:
        steps, seconds = int(row["steps"]), row["seconds"]
        metrics = {name: value for name, value in row.items() if name not in ("format", "steps", "seconds")}
        done = config.progress(steps, seconds)
        return callback and callback(Progress(steps, seconds, done, metrics, saved_policy(), set_opponents))

    path = folder.path.resolve()
    notes = _MessageFiles(path / "ray" / uuid.uuid4().hex[:8])
    notes.folder.mkdir(parents=True)
    checkpoint = folder.checkpoints.newest(with_arrays=False)
    steps = checkpoint.counters.steps if checkpoint else 0
    folder.drop_after(steps)
    cores, needs_gpu = config.threads or 1, config.device == "cuda"
    config = dataclasses.replace(config, threads=cores)
    with connected(config.ray_address, config.workers, cores, needs_gpu) as (_, workers):
        scaling = ScalingConfig(
            num_workers=workers, use_gpu=needs_gpu, resources_per_worker={"CPU": cores}, placement_strategy="SPREAD"
        )
        fitting = _start_fitting(lambda: _work(config, RunFolder(path), notes, name, make), scaling, notes.folder)
        try:
            _follow(fitting, folder, notes, callback and report, steps)
        except BaseException:
            notes.interrupt.touch()
            deadline = time.monotonic() + _PATIENCE
            while notes.writing.exists() and time.monotonic() < deadline and not _has_ended(fitting, _POLL):
                pass
            raise
    if notes.failure.exists():
        raise ValueError(files.read_text(notes.failure))


def _start_fitting(work: Callable[[], None], scaling: ScalingConfig, folder: Path) -> Any:
    """Ray Train runs in a task on this node: a thread that is inside Ray as the driver disconnects can crash it.

    The task ends with its workers. Cancelling it would leave their cores reserved, on a cluster without a dashboard.
    """

    def fit() -> None:
        storage = RunConfig(folder.name, str(folder.parent), failure_config=FailureConfig(MAX_RESTARTS))
        TorchTrainer(work, scaling_config=scaling, run_config=storage).fit()

    settings = {name: value for name, value in os.environ.items() if name.startswith("RAY_TRAIN_")}
    task = ray.remote(fit).options(
        num_cpus=0,
        max_retries=0,
        scheduling_strategy=NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False),
        runtime_env={"env_vars": {"RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2"} | settings},
    )
    return task.remote()


def _has_ended(fitting: object, seconds: float) -> bool:
    return bool(ray.wait([fitting], timeout=seconds)[0])


def _follow(
    fitting: Any, folder: RunFolder, notes: _MessageFiles, callback: Callable[[Row], object] | None, seen: int
) -> None:
    """Hands the callback each row of metrics after the steps `seen`."""
    is_done = False
    while not is_done:
        is_done = _has_ended(fitting, 1)
        if callback is not None and folder.policy.exists():
            for row in (row for row in folder.metrics.rows() if row["steps"] > seen):
                seen = row["steps"]
                if not notes.stop.exists() and asks_to_stop(callback(row)):
                    notes.stop.touch()
    ray.get(fitting)


def _work(config: Config, folder: RunFolder, notes: _MessageFiles, name: str, make: MakeWorker) -> None:
    """It learns on another thread, so that it can leave in mid-update, and while it waits for a worker that failed."""
    if not folder.config.exists():
        raise FileNotFoundError(
            f"{folder.path} is not on this worker's node: the run's folder must be on shared storage"
        )
    group = ProcessGroup(joined=True)
    loops: list[Loop] = []
    device = _device_of_this_worker(config)

    config = dataclasses.replace(config, device=str(device))

    def make_learner(others: OpponentFiles, watched: Config) -> Learner:
        learner = make(watched, others.for_learner, group)
        if group.rank == 0:
            notes.writing.touch()
        if notes.interrupt.exists():
            raise InterruptedError
        return learner

    def follow_driver(_: Progress) -> bool:
        if notes.stage.exists():
            loops[0].wanted_stage = json.loads(files.read_text(notes.stage))
        return not notes.stop.exists()

    def learn() -> None:
        if device.type == "cuda":  # Ray has set it in its own thread alone
            torch.cuda.set_device(device)
        with torch_threads(config.threads):
            others = OpponentFiles.named(config.opponents, config.eval_against, config.rule_range, folder.opponents)
            loops.append(open_loop(config, folder, name, functools.partial(make_learner, others), group, False))
            loops[0].run(part_of(config, Measuring), others.rivals, follow_driver, Interruption())

    learning = _in_background(learn)
    try:
        while not wait([learning], _POLL).done:
            is_at_first_save = group.rank == 0 and notes.writing.exists() and not loops
            if notes.failure.exists() or (notes.interrupt.exists() and not is_at_first_save):
                for loop in loops:
                    loop.close()
                return
        learning.result()
    except InterruptedError:  # before anything was written
        return
    except (ValueError, OSError, FloatingPointError) as error:
        files.write_atomically(
            notes.failure, (files.in_words(error) if isinstance(error, OSError) else str(error)).encode()
        )
    finally:
        if group.rank == 0:
            notes.writing.unlink(missing_ok=True)


def _device_of_this_worker(config: Config) -> torch.device:
    """Workers on one node see all of its GPUs, and Ray says which is whose."""
    return torch.device(get_device() if config.device == "cuda" else config.device)


def _in_background(function: Callable[[], object]) -> Future[object]:
    """On a thread that the process does not wait for."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
