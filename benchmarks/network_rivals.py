"""Jobs in which the rivals are networks, each beside a peer. Name words to run only the lines that have one.

python benchmarks/network_rivals.py [WORD ...]
"""

import functools
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from interfaces import vector
from timing import Side, compare, machine, rates

from bonny_agents import PolicyFile, load, match
from bonny_env import BatchEnv, Rules
from bonny_env.support import available_cores, default_threads, one_blas_thread
from bonny_train import Config, train

GAMES, SEEDS, MINUTES = 32_768, range(3), 0.08
#: Each side of a forward pass gets the best of these numbers of rows.
BATCHES = (256, 1024, 4096)
#: A job, and what measures it: the job's rate, and the rate of each peer.
Line = tuple[str, Callable[[], tuple[float, dict[str, float]]]]


def trained(**settings: Any) -> Any:
    with tempfile.TemporaryDirectory() as out:
        return train(Config(eval_against=(), out=out, **settings))


@functools.cache
def own_file(seats: int, hidden: tuple[int, ...]) -> Any:
    return trained(rules=Rules(seats), hidden=hidden, steps=500_000).policy


def vector_env(seats: int, envs: int, opponent: str | tuple[int, ...]) -> tuple[float, dict[str, float]]:
    rival = opponent if isinstance(opponent, str) else own_file(seats, opponent)
    ours, peer = rates(
        {each: vector(envs, rules=Rules(seats), opponents=each) for each in (rival, "heuristic")}
    ).values()
    return ours, {"the same against heuristic": peer}


class Counted:
    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.choices = 0

    def act(self, observation: Any, action_mask: Any, rng: np.random.Generator) -> Any:
        self.choices += len(observation)
        return self.policy.act(observation, action_mask, rng)


def on_all_cores(forward: Callable[..., object], observations: Any, pool: ThreadPoolExecutor) -> Side:
    """Each core has a thread of its own, which is quicker than sharing out each product."""
    cores, repeats = available_cores(), 65_536 // len(observations)

    def passes(_: int) -> int:
        return sum(len(forward(observations)) for _ in range(repeats))

    def side() -> int:
        with one_blas_thread(), default_threads(1):
            return sum(pool.map(passes, range(cores)))

    return side


def champions(seats: int) -> tuple[float, dict[str, float]]:
    """Counted in choices, since each takes one forward pass."""
    rules, rng = Rules(seats), np.random.default_rng(0)
    policy = load("champion", rules)
    counted = Counted(policy)
    match(counted, counted, rules, GAMES)

    def play() -> int:
        match("champion", "champion", rules, GAMES)
        return counted.choices

    batch = BatchEnv(max(BATCHES), rules, seed=0, skip_forced=True)
    out = batch.reset()
    for _ in range(150):
        out = batch.step(policy.act(out.observation, out.action_mask, rng))
    in_numpy = PolicyFile.load("champion", rules).forward()
    passes = {
        "its forward passes in NumPy": lambda seen: in_numpy(seen, with_values=False)[0],
        "its own act": lambda seen: policy.act(seen, out.action_mask[: len(seen)], rng),
    }
    with ThreadPoolExecutor(available_cores()) as pool:
        peers = {
            (name, rows): on_all_cores(forward, out.observation[:rows], pool)
            for name, forward in passes.items()
            for rows in BATCHES
        }
        found = rates({"match": play, **peers})
    return found["match"], {name: max(found[name, rows] for rows in BATCHES) for name in passes}


def training(table: dict[str, Any], rivals: dict[str, Any]) -> tuple[float, dict[str, float]]:
    def rate(seed: int, settings: dict[str, Any]) -> float:
        run = trained(seed=seed, minutes=MINUTES, threads=1, **settings)
        return run.steps / run.seconds

    ours, peer = zip(*((rate(seed, table | rivals), rate(seed, table)) for seed in SEEDS), strict=True)
    return statistics.median(ours), {"self-play": statistics.median(peer)}


def lines() -> Iterator[Line]:
    for seats, envs, opponent in [
        (2, 1024, "champion"),
        (4, 1024, "champion"),
        (4, 16, "champion"),
        (2, 1, "champion"),
        (3, 200, "generalist"),
        (5, 20_000, "champion"),
        (4, 1024, "train-strangers-v0"),
        (2, 1024, (128, 128)),
        (2, 1024, (512, 512, 512)),
    ]:
        yield f"{seats}p make_vec, {envs:,}, {opponent}", functools.partial(vector_env, seats, envs, opponent)
    for seats in (2, 4):
        yield f"{seats}p match of champions", functools.partial(champions, seats)
    strangers = {"opponents": ["train-strangers-v0"], "opponent_share": 1.0}
    yield "4p training among strangers", lambda: training({"rules": Rules(4)}, strangers)
    past = {"opponents": ["past"], "opponent_share": 0.5, "pool_size": 8}
    yield "2-5p training with past versions", lambda: training({"vary": {"num_players": [2, 3, 4, 5]}}, past)


def main(words: list[str]) -> None:
    print(machine())
    for label, measure in lines():
        if any(word in label for word in words or [""]):
            ours, peers = measure()
            for peer, theirs in peers.items():
                compare(label, ours, peer, theirs)


if __name__ == "__main__":
    main(sys.argv[1:])
