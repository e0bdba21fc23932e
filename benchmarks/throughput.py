"""`BatchEnv` against Pgx, against the limit of memory, and against itself on one thread.

Every step counts its observation, its mask and the choice of a random legal action.

python benchmarks/throughput.py [CHART.png]
"""

import sys
from typing import Any

import numba
import numpy as np
from timing import Side, compare, machine, rates

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, Rules
from bonny_env.compiler.workers import run_rows
from bonny_env.support.threads import available_cores

SIZES = (64, 256, 1024, 4096, 16_384, 65_536, 262_144, 1_000_000)
PGX_SIZES = (1024, 4096, 16_384, 65_536)
PGX_GAMES = {"tic_tac_toe": PGX_SIZES, "leduc_holdem": PGX_SIZES, "backgammon": (256, 1024)}
CORES = available_cores()


def bonny(games: int, players: int = 2, threads: int = CORES, **options: Any) -> Side:
    batch, bot, rng = (
        BatchEnv(games, Rules(players), seed=0, threads=threads, **options),
        RandomBot(threads=threads),
        np.random.default_rng(0),
    )
    out = batch.reset()

    def step() -> int:
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
        return games

    for _ in range(150):  # until the games are at all stages, and some end in every step
        step()
    return step


def limit(games: int) -> Side:
    """No game at all: the output arrays are filled with a constant, on every core."""
    arrays = [array.view(np.uint8).reshape(games, -1) for array in BatchEnv(games).reset()]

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


def pgx_side(name: str, games: int, steps: int) -> Side:
    """Under jit and vmap. With `steps` above 1, that many run in one compiled loop."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    advance = jax.vmap(auto_reset(env.step, env.init))

    def one(_: Any, carried: Any) -> Any:
        state, key = carried
        key, choice, luck = jax.random.split(key, 3)
        # One random number for each game, as on our side. It is quicker than Pgx's own `act_randomly`.
        passed = state.legal_action_mask.cumsum(axis=1)
        actions = (passed > jax.random.uniform(choice, (games, 1)) * passed[:, -1:]).argmax(axis=1)
        return advance(state, actions, jax.random.split(luck, games)), key

    run = jax.jit(lambda carried: one(0, carried) if steps == 1 else jax.lax.fori_loop(0, steps, one, carried))
    carried = [(jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games)), jax.random.key(1))]

    def step() -> int:
        carried[0] = jax.block_until_ready(run(carried[0]))
        return games * steps

    return step


def draw(measured: dict[Any, float], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for line in dict.fromkeys(name for name, _ in measured if name not in ("limit", "arithmetic")):
        sizes = [size for name, size in measured if name == line]
        style = "--" if line.startswith("Pgx") else "-"
        axes.plot(sizes, [measured[line, size] / 1e6 for size in sizes], style, marker="o", markersize=4, label=line)
    axes.set(xscale="log", xlabel="games in the batch", ylabel="million steps a second", ylim=(0, None))
    axes.set_title(machine(), fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=120)


def main() -> None:
    print(machine())
    sides: dict[Any, Side] = {}
    for name, sizes in PGX_GAMES.items():
        for size in sizes:
            forms = {steps: pgx_side(name, size, steps) for steps in ((1, 8) if name == "tic_tac_toe" else (1,))}
            tried = rates(forms, seconds=0.1, rounds=3)
            sides[f"Pgx {name}", size] = forms[max(tried, key=tried.__getitem__)]
    sides |= {("2 players", size): bonny(size) for size in SIZES}
    for size in SIZES[:-2]:
        sides |= {("4 players", size): bonny(size, players=4), ("2 players, 1 thread", size): bonny(size, threads=1)}
        sides |= {(f"{seats} players, compact", size): bonny(size, seats, observation="compact") for seats in (2, 4)}
    sides |= {("limit", size): limit(size) for size in PGX_SIZES[1:]}
    sides |= {("arithmetic", threads): arithmetic(threads) for threads in (1, CORES)}
    measured = rates(sides, seconds=0.25)

    def best(line: str) -> tuple[str, float]:
        rate, size = max((rate, size) for (name, size), rate in measured.items() if name == line)
        return f"{line}, {size:,} games", rate

    for ours in ("2 players", "4 players", "2 players, compact", "4 players, compact"):
        for name in PGX_GAMES:
            compare(*best(ours), *best(f"Pgx {name}"))
    compare("2 players, 4,096 games", measured["2 players", 4096], *best("Pgx tic_tac_toe"))
    compare(
        "2 players, 4,096 games",
        measured["2 players", 4096],
        "Pgx tic_tac_toe, 4,096 games",
        measured["Pgx tic_tac_toe", 4096],
    )
    compare(*best("2 players"), *best("limit"))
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
