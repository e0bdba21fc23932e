"""Plays deals: each one once from every seat, on the same seed, and always to its end."""

import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.rotation import ROWS, Rotation
from bonny_agents.arena.play.tally import Tally
from bonny_env import PolicyError
from bonny_env.policy import AnyPolicy, info_of
from bonny_env.support import Ints, Mask, available_cores, connected, one_blas_thread

#: Called with the number of games that have just ended.
OnGames = Callable[[int], object]

#: Within this many, every policy of a large block has been asked.
_FIRST_ACTIONS = 4


def play(block: Block, policies: Sequence[AnyPolicy], progress: OnGames | None = None) -> Tally:
    return _tally(block, _played(block, policies, progress, apart=False), slice(0, block.deals))


def play_apart(block: Block, policies: Sequence[AnyPolicy], progress: OnGames | None = None) -> list[Tally]:
    """A tally for each deal. The first has the policies' time for all, and any moves that are kept."""
    rotations = _played(block, policies, progress, apart=True)
    tallies = [_tally(block, rotations, slice(deal, deal + 1)) for deal in range(block.deals)]
    tallies[0].moves = [
        list(map(bytes, each)) for each in zip(*(rotation.moves for rotation in rotations), strict=True)
    ]
    return tallies


def _played(block: Block, policies: Sequence[AnyPolicy], progress: OnGames | None, apart: bool) -> list[Rotation]:
    seats = block.rules.num_players
    is_large = block.deals >= ROWS // 8 or block.judge is not None
    side_by_side = is_large and all(info_of(policy).thread_safe for policy in policies)
    threads = max(1, available_cores() // seats) if side_by_side else available_cores()
    rotations = [Rotation(block, policies, turned, threads, apart) for turned in range(seats)]
    with one_blas_thread():
        for ended in _side_by_side(rotations) if side_by_side else itertools.chain(*map(Rotation.play, rotations)):
            if progress and ended:
                progress(ended)
    return rotations


def _tally(block: Block, rotations: list[Rotation], deals: slice) -> Tally:
    tally, *others = (rotation.tally(deals) for rotation in rotations)
    for other in others:
        tally.add(other)
    lineups = block.lineup_of_each_deal()[deals]
    # By deal, game and place in the lineup.
    won = [np.roll(each.won[deals], -turned, axis=2) for turned, each in enumerate(rotations)]
    wins_by_game = np.sum(won, axis=0)
    wins = wins_by_game.sum(axis=1)
    _count_rows(tally.outcomes, np.concatenate([lineups, wins], axis=1))
    if block.series > 1:
        is_first = lineups[:, None] == 0
        columns = np.arange(block.series), is_first.sum(axis=2), (wins_by_game * is_first).sum(axis=2)
        _count_rows(tally.by_game, np.stack(np.broadcast_arrays(*columns), axis=2).reshape(-1, 3))
    if any(each.kinds[deals].any() for each in rotations):
        _count_habits(tally, np.array([each.kinds[deals] for each in rotations]), np.array(won), lineups == 0)
    shares = np.column_stack([wins[:, 0], wins.sum(axis=1)]) / block.games_per_deal
    if block.judge is not None:  # the set-up's luck cancels, since the first policy meets it from every seat
        luck = np.mean([rotation.luck[deals, turned] for turned, rotation in enumerate(rotations)], axis=0)
        adjusted = shares[:, 0] - luck / block.series
        tally.adjusted = np.array([adjusted.sum(), adjusted @ adjusted])
        shares = np.column_stack([shares, adjusted])
    if block.keeps_outcomes:
        tally.shares.append(shares)
    return tally


def _count_habits(tally: Tally, kinds: Mask, won: Mask, is_first: Mask) -> None:
    """From (rotations, deals, kinds), (rotations, deals, games, places) and (deals, places)."""
    wins = (won.sum(axis=2) * is_first).sum(axis=2)
    for kind, is_met in enumerate(np.moveaxis(kinds, 2, 0)):
        chairs = is_met.sum(axis=0) * is_first.sum(axis=1)
        if len(rows := np.column_stack([np.full(len(chairs), kind), chairs, (is_met * wins).sum(axis=0)])[chairs > 0]):
            _count_rows(tally.by_habit, rows)


def _count_rows(counter: Counter[tuple[int, ...]], rows: Ints) -> None:
    keys = np.zeros(len(rows), np.int64)  # quicker to sort than rows
    for column in rows.T:
        if keys.max() >= 2**40:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (column.max() + 1) + column
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    for row, count in zip(rows[firsts].tolist(), counts.tolist(), strict=True):
        counter[tuple(row)] += count


def _side_by_side(rotations: list[Rotation]) -> Iterator[int]:
    """Play each on a thread. This one only reports, so Ctrl-C reaches it at once."""
    stop, reported, plays = threading.Event(), 0, [rotation.play() for rotation in rotations]
    for _ in itertools.islice(plays[0], _FIRST_ACTIONS):  # compiling cannot be stopped on another thread
        pass
    with ThreadPoolExecutor(available_cores()) as pool:
        try:
            pending = {pool.submit(any, (stop.is_set() for _ in play)) for play in plays}
            while pending:
                done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                ended = sum(rotation.ended for rotation in rotations)
                yield ended - reported
                reported = ended
        finally:
            stop.set()


def play_on_ray(
    blocks: Iterator[Block],
    policies: Sequence[AnyPolicy],
    workers: int | None,
    address: str | None,
    progress: OnGames | None,
) -> Iterator[Tally]:
    """Each block's tally, in order. Ray plays a block again if its worker dies."""
    with connected(address, workers) as (ray, count):
        task = ray.remote(play).options(scheduling_strategy="SPREAD")
        shared = ray.put(list(policies))
        running: deque[Any] = deque()
        while True:
            while len(running) < count and (block := next(blocks, None)) is not None:
                running.append(task.remote(block, shared))
            if not running:
                return
            try:
                tally = ray.get(running.popleft())
            except PolicyError as error:  # without the worker's traceback, which Ray puts in the message
                raise getattr(error, "cause", error) from None
            if progress:
                progress(int(tally.seats.sum()) // tally.seats.shape[1])
            yield tally
