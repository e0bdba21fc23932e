"""Data-parallel training through Ray Train: every worker plays and learns, and gradients are averaged.

The run's folder must have one path on all nodes. The workers resume from it after a failure, and
the driver follows them, and asks them to stop, through files in it.
"""

import dataclasses
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer

from bonny_agents import load
from bonny_env.support.ray_session import connected
from bonny_train.run import loop
from bonny_train.run.cast import Cast
from bonny_train.run.config import Config
from bonny_train.run.folder import RunFolder
from bonny_train.run.monitor import Callback, Progress
from bonny_train.run.process import torch_threads

MAX_RESTARTS = 10


def run(
    config: Config, folder: RunFolder, _: Cast, callback: Callback | None, is_interrupted: Callable[[], bool]
) -> None:
    """Each worker loads a cast of its own."""
    path = folder.path.resolve()
    stop, failure = path / ".stop", path / ".failure"
    stop.unlink(missing_ok=True)
    failure.unlink(missing_ok=True)
    config = dataclasses.replace(config, threads=config.threads or 1)
    with (
        connected(config.ray_address, config.workers, config.threads or 1) as (_ray, workers),
        ThreadPoolExecutor(1) as pool,
    ):
        trainer = TorchTrainer(
            lambda: _work(config, path),
            scaling_config=ScalingConfig(
                num_workers=workers,
                use_gpu=config.device.startswith("cuda"),
                resources_per_worker={"CPU": config.threads or 1},
                placement_strategy="SPREAD",
            ),
            run_config=RunConfig(uuid.uuid4().hex[:8], str(path / "ray"), failure_config=FailureConfig(MAX_RESTARTS)),
        )
        fitting, seen = pool.submit(trainer.fit), 0
        while not wait([fitting], timeout=1).done:
            rows = folder.read_metrics() if callback and folder.policy.exists() else []
            replies = [callback(_progress(config, folder, row)) for row in rows if callback and row["steps"] > seen]
            seen = max([seen, *(row["steps"] for row in rows)])
            if is_interrupted() or any(reply is False for reply in replies):
                stop.touch()
        fitting.result()
    stop.unlink(missing_ok=True)
    if failure.exists():
        raise ValueError(failure.read_text())


def _work(config: Config, path: Path) -> None:
    if not RunFolder(path).config.exists():
        raise FileNotFoundError(f"{path} is not on this worker's node: the run's folder must be on shared storage")
    try:
        with torch_threads(config.threads):
            loop.run(config, RunFolder(path), Cast.named_in(config), None, (path / ".stop").exists, is_on_ray=True)
    except (ValueError, FloatingPointError) as error:  # a restart would only meet it again
        (path / ".failure").write_text(str(error))


def _progress(config: Config, folder: RunFolder, row: dict[str, float]) -> Progress:
    """Its policy is that of the last checkpoint."""
    steps, seconds = int(row["steps"]), row["seconds"]
    metrics = {name: value for name, value in row.items() if name not in ("format", "steps", "seconds")}
    return Progress(steps, seconds, config.progress(steps, seconds), metrics, load(folder.policy))
