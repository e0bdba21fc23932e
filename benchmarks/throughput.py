"""`BatchEnv` against Pgx, against filling its outputs, and against itself on one thread.

Every step counts its observation, its mask and the choice of a random legal action.

python benchmarks/throughput.py [CHART.png]
"""

import sys
from typing import Any

import numba
import numpy as np
from interfaces import bonny
from jax_sides import pgx_side
from timing import Side, compare, machine, rates

from bonny_env import BatchEnv, Rules
from bonny_env.compiler.lanes import WIDTH
from bonny_env.compiler.workers import run_rows
from bonny_env.support.threads import available_cores

SIZES = (64, 256, 1024, 4096, 16_384, 65_536, 262_144, 1_000_000)
PGX_SIZES = (1024, 4096, 16_384, 65_536)
PGX_GAMES = {"tic_tac_toe": (*PGX_SIZES, 262_144), "leduc_holdem": PGX_SIZES, "backgammon": (256, 1024)}
LINES = {
    f"{seats} players{', compact' * (form == 'compact')}": (seats, form)
    for form in ("float", "compact")
    for seats in (2, 4)
}
CORES = available_cores()


def limit(games: int, players: int, observation: str) -> Side:
    """No game at all: the output arrays are filled with a constant, on every core."""
    out = BatchEnv(games, Rules(players), observation=observation).reset()
    arrays = [array.view(np.uint8).reshape(games, -1) for array in out]

    def fill(start: int, stop: int) -> None:
        for array in arrays:
            array[start:stop].fill(1)

    def step() -> int:
        run_rows(fill, games, CORES)
        return games

    return step


def arithmetic(threads: int) -> Side:
    """No memory at all. Where two cores are one core's hyperthreads, this does not double either."""

    @numba.njit(nogil=True)
    def add_up(start: int, stop: int) -> int:
        a = b = c = d = 1
        for i in range(start, stop):
            a, b, c, d = (a ^ i) + b, (b + i) ^ c, (c ^ i) + d, (d + i) ^ a
        return a + b + c + d

    def step() -> int:
        run_rows(add_up, 2_000_000, threads)
        return 2_000_000

    return step


def draw(measured: dict[Any, float], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for line in dict.fromkeys(name for name, _ in measured if not name.startswith(("limit", "arithmetic"))):
        sizes = [size for name, size in measured if name == line]
        style = "--" if line.startswith("Pgx") else "-"
        axes.plot(sizes, [measured[line, size] / 1e6 for size in sizes], style, marker="o", markersize=4, label=line)
    axes.set(xscale="log", xlabel="games in the batch", ylabel="million steps a second", ylim=(0, None))
    axes.set_title(machine(), fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=120)


def main() -> None:
    print(f"{machine()}, vectors of {WIDTH} bytes")
    sides: dict[Any, Side] = {}
    for name, sizes in PGX_GAMES.items():
        sides |= {
            (f"Pgx {name}", size): pgx_side(name, size, (1, 8) if name == "tic_tac_toe" else (1,)) for size in sizes
        }
    for line, (seats, form) in LINES.items():
        sides |= {
            (line, size): bonny(size, seats, observation=form) for size in SIZES[: None if line == "2 players" else -2]
        }
        sides |= {(f"limit, {line}", size): limit(size, seats, form) for size in PGX_SIZES[1:]}
    sides |= {("2 players, 1 thread", size): bonny(size, threads=1) for size in SIZES[:-2]}
    sides |= {("arithmetic", threads): arithmetic(threads) for threads in (1, CORES)}
    measured = rates(sides, seconds=0.2)

    def best(line: str) -> tuple[str, float]:
        rate, size = max((rate, size) for (name, size), rate in measured.items() if name == line)
        return f"{line}, {size:,} games", rate

    for line in LINES:
        for peer in (*(f"Pgx {name}" for name in PGX_GAMES), f"limit, {line}"):
            compare(*best(line), *best(peer))
    compare("2 players, 4,096 games", measured["2 players", 4096], *best("Pgx tic_tac_toe"))
    compare(
        "2 players, 4,096 games",
        measured["2 players", 4096],
        "Pgx tic_tac_toe, 4,096 games",
        measured["Pgx tic_tac_toe", 4096],
    )
    compare(*best("2 players"), *best("2 players, 1 thread"))
    for size in SIZES[3:6]:
        compare(
            f"2 players, {size:,} games",
            measured["2 players", size],
            "the same on 1 thread",
            measured["2 players, 1 thread", size],
        )
    compare("plain arithmetic", measured["arithmetic", CORES], "the same on 1 thread", measured["arithmetic", 1])
    compare("2 players, 4,096 games", measured["2 players", 4096], "1,000,000 games", measured["2 players", 1_000_000])
    if len(sys.argv) > 1:
        draw(measured, sys.argv[1])


if __name__ == "__main__":
    main()
