"""The JAX env beside Pgx, and the JAX trainer beside the Torch one, on a GPU if JAX has one, and else on the CPU.

python benchmarks/on_device.py [env] [training]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the trainers need the card's memory too

import jax
from jax_sides import by_hashing, compiled_side, pgx_side
from timing import compare, machine, rates

from bonny_agents import match
from bonny_env.adapters import jax as bonny_jax

ROOT, ON_CPU = Path(__file__).parents[1], jax.default_backend() == "cpu"
SIZES = (16_384, 65_536) if ON_CPU else (65_536, 2_097_152)
#: Steps in one compiled call.
LOOPS = (1, 8) if ON_CPU else (64,)
PEERS = ("leduc_holdem", "tic_tac_toe")
ENVS = {
    f"{seats} players{', choices' if skip_forced else ''}": bonny_jax.make(num_players=seats, skip_forced=skip_forced)
    for skip_forced in (False, True)
    for seats in (2, 4)
}
JAX_TRAINER, TORCH_TRAINER = [ROOT / "train" / "selfplay_jax.py"], ["-m", "bonny_app", "train", "--final-games", 0]
if not ON_CPU:
    JAX_TRAINER += ["--rollout", 16, "--minibatch", 131_072]
    TORCH_TRAINER += ["--config", ROOT / "train" / "configs" / "gpu.toml", "--hidden", "128,128"]
#: Games that the JAX trainer plays at once on a GPU, for all seeds together.
GPU_GAMES = 262_144


def time_envs() -> None:
    sides = {(name, size, 0): pgx_side(name, size, LOOPS) for name in PEERS for size in SIZES}
    for name, env in ENVS.items():
        slowest = 0.0
        for size, steps in ((size, steps) for size in SIZES for steps in LOOPS):
            side, seconds = compiled_side((env.init, bonny_jax.auto_reset(env)), size, steps, by_hashing)
            sides[name, size, steps], slowest = side, max(slowest, seconds)
            for _ in range(200 // steps):  # until the games are at all stages, and some end in every step
                side()
        print(f"{name}: init and a step with autoreset compile in at most {slowest:.0f} s", flush=True)
    measured = rates(sides)

    def best(line: str) -> tuple[str, float]:
        rate, size = max((rate, size) for (name, size, _), rate in measured.items() if name == line)
        return f"{line}, {size:,} games", rate

    for ours in ENVS:
        for peer in PEERS:
            compare(*best(ours), *best(peer))
    for (name, size, steps), rate in measured.items():
        if size == SIZES[0] and steps in (0, LOOPS[-1]):
            print(f"{name}, {size:,} games: {rate:,.0f}/s")


def trained(command: list[object], players: int, seeds: int = 1) -> tuple[float, float]:
    """The choices a second by the trainer's own clock, and the first seed's win rate against the champion."""
    with tempfile.TemporaryDirectory() as out:
        flags = ["--players", players, "--minutes", 0.5, "--out", Path(out, "run")]
        flags += ["--seeds", seeds] if seeds > 1 else []
        subprocess.run([sys.executable, *map(str, command + flags)], check=True, stdout=subprocess.DEVNULL)
        metrics = min(Path(out).rglob("metrics.jsonl"))
        last = json.loads(metrics.read_text("utf-8").splitlines()[-1])
        return seeds * last["steps"] / last["seconds"], match(metrics.parent, "champion", games=100_000).win_rate


def time_training() -> None:
    """Both trainers count the choices that they learn from."""
    for players, counts in ((2, (1, 4)), (4, (1,))):
        theirs, their_win_rate = trained(TORCH_TRAINER, players)
        for seeds in counts:
            sizes = [] if ON_CPU else ["--games", GPU_GAMES // seeds]
            ours, win_rate = trained(JAX_TRAINER + sizes, players, seeds)
            compare(f"JAX, {players} players, {seeds} at once", ours, "Torch", theirs)
            print(f"  after 30 s they win {win_rate:.1%} and {their_win_rate:.1%} against the champion", flush=True)


if __name__ == "__main__":
    print(f"{machine()}; JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    for word, part in (("env", time_envs), ("training", time_training)):
        if word in sys.argv or len(sys.argv) == 1:
            part()
