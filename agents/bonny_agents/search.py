"""Looks ahead by playing out worlds that agree with its own observation."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.bots import HeuristicBot, heuristic_settings
from bonny_agents.inputs import as_masks, as_observations
from bonny_agents.kernels import playouts
from bonny_agents.loading import load
from bonny_env import Rules, ValuePolicy, checks, layout
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import Phase
from bonny_env.engine.decode import decode
from bonny_env.engine.state import NOBODY, STATE, States
from bonny_env.engine.threads import available_cores, run_rows
from bonny_env.observation import fields
from bonny_env.policy import Floats, Mask, PolicyLike, ask, name_of

SIMULATIONS = 2000
MAX_SIMULATIONS = 1_000_000
#: With a guide that has values, a simulation stops after this many moves unless told otherwise.
DEPTH = 4
#: A move replaces the guide's own only if it leads by this many standard errors.
CAUTION = 0.7
#: Worlds in memory at once.
_WORLDS = 65_536
_MIN_ROWS = 32


class Search:
    """Tries each legal move in the same imagined worlds, and lets a guide play on from there.

    The budget goes to the moves that stay in the running, by successive halving.

    Args:
        simulations: worlds played for each move, at most; but every legal action gets two.
        guide: any policy. If it has `values`, simulations stop at `depth` and take its word.
        depth: moves played after the first. Only for a guide with `values`.
    """

    def __init__(self, rules: Rules, simulations: int = SIMULATIONS, guide: PolicyLike = "heuristic-v0", depth: int | None = None) -> None:
        self._rules, self._threads = rules, available_cores()
        self._simulations = checks.whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._guide = load(guide, rules)
        self._judge = self._guide if isinstance(self._guide, ValuePolicy) else None
        if depth is not None and self._judge is None:
            raise ValueError(f"depth needs a guide with `values`, which {name_of(self._guide)} has not")
        self._depth = math.inf if self._judge is None else checks.whole_number("depth", DEPTH if depth is None else depth, 0, 10**6)
        changes = [
            *([f"guide={name_of(self._guide)}"] if type(self._guide) is not HeuristicBot else []),
            *([f"simulations={simulations}"] if simulations != SIMULATIONS else []),
            *([f"depth={depth}"] if depth is not None else []),
        ]
        self.name = f"search-v0({', '.join(changes)})" if changes else "search-v0"

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        floats = as_observations(observation)
        masks = as_masks(action_mask, len(floats))
        chosen = masks.argmax(axis=1)
        open_rows = np.flatnonzero(masks.sum(axis=1) > 1)
        at_once = max(1, _WORLDS // max(self._simulations, 2 * NUM_ACTIONS))
        for first in range(0, len(open_rows), at_once):
            rows = open_rows[first : first + at_once]
            chosen[rows] = self._choose(floats[rows], masks[rows], rng)
        return chosen  # type: ignore[no-any-return]

    def _choose(self, floats: Floats, masks: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        roots, everyone = decode(floats, self._rules), np.arange(len(floats))
        if (masks != self._look(roots, everyone)[1]).any() or roots["to_act"].any():
            raise ValueError("search needs the observation and the mask of the seat to act")
        usual = ask(self._guide, floats, masks, rng, self._rules)
        rivals = masks.copy()
        rivals[everyone, usual] = False
        rounds = np.ceil(np.log2(rivals.sum(axis=1) + 1)).astype(int)
        # Of each rival's lead over the guide's move, world by world: the count, the sum and the sum of squares.
        count, total, squares = np.zeros((3, *masks.shape))
        for finished in range(rounds.max()):
            running = rivals & (rounds > finished)[:, None]
            running[everyone, usual] = rounds > finished
            worlds = np.maximum(2 if finished == 0 else 0, self._simulations // rounds // np.maximum(running.sum(axis=1), 1))
            rows, moves, leads = self._leads(roots, running, usual, worlds, rng)
            for sums, values in ((count, None), (total, leads), (squares, leads**2)):
                sums += np.bincount(rows * NUM_ACTIONS + moves, values, masks.size).reshape(masks.shape)
            mean = np.where(rivals, total / np.maximum(count, 1), -np.inf)
            rank = np.argsort(np.argsort(-mean, axis=1, kind="stable"), axis=1)
            rivals &= rank < np.maximum(1, rivals.sum(axis=1, keepdims=True) // 2)
        best = mean.argmax(axis=1)
        lead, seen = mean[everyone, best], count[everyone, best]
        error = np.sqrt(np.maximum(squares[everyone, best] / seen - lead**2, 0) / seen)
        return np.where(lead > CAUTION * error, best, usual)

    def _leads(self, roots: States, running: Mask, usual: NDArray[Any], worlds: NDArray[Any], rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        """For each simulation: its root, its move, and how much better that did than the guide's in the same world."""
        pair_rows, pair_moves = np.nonzero(running)
        lengths = worlds[pair_rows]
        rows, moves = pair_rows.repeat(lengths), pair_moves.repeat(lengths)
        world = np.arange(len(rows)) - (lengths.cumsum() - lengths).repeat(lengths) + (worlds.cumsum() - worlds)[rows]
        seeds = rng.integers(2**64, size=worlds.sum(), dtype=np.uint64)
        results = self._simulate(roots, rows, seeds[world], moves, rng)
        baseline, is_usual = np.zeros(len(seeds)), moves == usual[rows]
        baseline[world[is_usual]] = results[is_usual]
        return rows, moves, results - baseline[world]

    def _simulate(self, roots: States, rows: NDArray[Any], seeds: NDArray[Any], moves: NDArray[Any], rng: np.random.Generator) -> NDArray[np.float64]:
        """Seat 0's chance to win, in each world."""
        worlds, seats = np.empty(len(rows), STATE), self._rules.num_players
        run_rows(playouts.try_actions, len(rows), self._threads, roots, rows, seeds, moves, worlds)
        if type(self._guide) is HeuristicBot:  # compiled to the end, which is several times quicker
            scratch = _scratch(len(rows))[1:]
            run_rows(playouts.play_out, len(rows), self._threads, worlds, *scratch, *heuristic_settings(self._rules), min_rows=_MIN_ROWS)
        played = 0
        while len(live := np.flatnonzero(worlds["phase"] != Phase.OVER)) and played < self._depth:
            actions = ask(self._guide, *self._look(worlds, live), rng, self._rules)
            run_rows(playouts.play_on, len(live), self._threads, worlds, live, actions)
            played += 1
        results = np.where(worlds["winner"] == NOBODY, 1 / seats, worlds["winner"] == 0)
        if self._judge is not None and len(live):
            chances = np.asarray(self._judge.values(self._look(worlds, live)[0]))
            results[live] = chances[np.arange(len(live)), -worlds["to_act"][live].astype(int) % seats]
        return results

    def _look(self, worlds: States, rows: NDArray[Any]) -> tuple[Floats, Mask]:
        floats, views, masks = _scratch(len(rows))
        run_rows(playouts.look, len(rows), self._threads, worlds, rows, views, masks)
        return floats, masks.view(bool)


def _scratch(rows: int) -> tuple[Floats, NDArray[Any], NDArray[np.uint8]]:
    floats = np.empty((rows, layout.SIZE), np.float32)
    return floats, fields(floats), np.empty((rows, NUM_ACTIONS), np.uint8)
