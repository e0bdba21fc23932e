"""A connection to Ray. Nothing imports Ray unless workers are asked for."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from bonny_env.support import checks, import_extra


@contextlib.contextmanager
def connected(
    address: str | None, workers: int | None, cores_each: int = 1, needs_gpu: bool = False
) -> Iterator[tuple[Any, int]]:
    """The `ray` module and the number of workers: by default as many as the cluster has cores, and GPUs, for.

    Without an address it starts a local Ray, unless this process is connected already.
    """
    workers = None if workers is None else checks.whole_number("workers", workers, 1, 1024)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray")
    is_ours = not ray.is_initialized()
    local = {"include_dashboard": False, "_node_ip_address": "127.0.0.1", "num_cpus": workers and workers * cores_each}
    try:
        if is_ours:
            on_sigterm = signal.getsignal(signal.SIGTERM)
            ray.init(address or "local", log_to_driver=False, logging_level="error", **({} if address else local))
            if callable(on_sigterm) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own in place, which saves nothing
        yield ray, workers_that_fit(ray.cluster_resources(), workers, cores_each, needs_gpu)
    finally:
        if is_ours:
            ray.shutdown()


def workers_that_fit(resources: Mapping[str, float], wanted: int | None, cores_each: int, needs_gpu: bool) -> int:
    rooms = {"cores": int(resources.get("CPU", 0)) // cores_each} | (
        {"GPUs": int(resources.get("GPU", 0))} if needs_gpu else {}
    )
    for what, room in rooms.items():
        if room < (wanted or 1):
            raise ValueError(f"the Ray cluster has {what} for {room} workers, and not for {wanted or 1}")
    return wanted or min(rooms.values())
