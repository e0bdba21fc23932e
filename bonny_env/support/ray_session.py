"""A connection to Ray. Nothing imports Ray unless workers are asked for."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from bonny_env.support import checks
from bonny_env.support.extras import import_extra


@contextlib.contextmanager
def connected(address: str | None, workers: int | None, cores_each: int = 1) -> Iterator[tuple[Any, int]]:
    """The `ray` module and the number of workers: by default as many as the cluster has cores for.

    Without an address it starts a local Ray, unless this process is connected already.
    """
    workers = None if workers is None else checks.whole_number("workers", workers, 1, 1024)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray")
    is_ours = not ray.is_initialized()
    if is_ours:
        local = {
            "include_dashboard": False,
            "_node_ip_address": "127.0.0.1",
            "num_cpus": workers and workers * cores_each,
        }
        ray.init(address or "local", log_to_driver=False, logging_level="error", **({} if address else local))
    try:
        room = int(ray.cluster_resources().get("CPU", 0)) // cores_each
        if room < (workers or 1):
            raise ValueError(f"the Ray cluster has cores for {room} workers, and not for {workers or 1}")
        yield ray, workers or room
    finally:
        if is_ours:
            ray.shutdown()
