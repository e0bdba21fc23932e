"""Plays the arena's blocks on Ray workers."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from bonny_agents.arena.play import deals
from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.tally import Tally
from bonny_env import PolicyError
from bonny_env.policy import AnyPolicy
from bonny_env.support.ray_session import connected


def play_on_ray(
    blocks: Iterator[Block],
    policies: Sequence[AnyPolicy],
    workers: int | None,
    address: str | None,
    progress: deals.OnGames | None,
) -> Iterator[Tally]:
    """Each block's tally, in order. Ray plays a block again if its worker dies."""
    with connected(address, workers) as (ray, count):
        play, shared = ray.remote(deals.play).options(scheduling_strategy="SPREAD"), ray.put(list(policies))
        running: deque[Any] = deque()
        while True:
            while len(running) < count and (block := next(blocks, None)) is not None:
                running.append(play.remote(block, shared))
            if not running:
                return
            try:
                tally = ray.get(running.popleft())
            except PolicyError as error:  # without the worker's traceback, which Ray puts in the message
                raise getattr(error, "cause", error) from None
            if progress:
                progress(int(tally.seats.sum()) // tally.seats.shape[1])
            yield tally
