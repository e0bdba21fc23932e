"""How every benchmark here is timed: sides interleaved, the median of five, warm-up apart."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
#: Does a little work, and returns how many steps that was.
Side = Callable[[], int]


def rates(sides: dict[Key, Side], seconds: float = 0.4, rounds: int = 5) -> dict[Key, float]:
    """Steps a second, for each side."""
    for side in sides.values():
        side()
    measured: dict[Key, list[float]] = {key: [] for key in sides}
    for _ in range(rounds):
        for key, side in sides.items():
            steps, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                steps += side()
            measured[key].append(steps / elapsed)
    return {key: statistics.median(values) for key, values in measured.items()}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what:40} {ours:>12,.0f}/s   {peer:40} {theirs:>12,.0f}/s   {ours / theirs:6.2f}x", flush=True)
