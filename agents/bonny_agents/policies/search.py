"""Looks ahead by playing out worlds that agree with its own observation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.policies import playouts
from bonny_agents.policies.bots import HeuristicBot, heuristic_settings
from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_agents.policies.loading import load
from bonny_env import Rules, ValuePolicy
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import Phase
from bonny_env.engine import layout
from bonny_env.engine.decode import decode
from bonny_env.engine.jit import plain
from bonny_env.engine.state import NOBODY, STATE, States
from bonny_env.observation import fields
from bonny_env.policy import Floats, Mask, PolicyLike, ask, name_of
from bonny_env.support import checks
from bonny_env.support.threads import available_cores, run_rows

SIMULATIONS = 1000
MAX_SIMULATIONS = 1_000_000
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
        guide: any policy. If it has `values`, a simulation stops at the searcher's next choice and takes
            the guide's word. No other seat's value would do, for none sees the cards that the searcher kept.
        depth: choices of its own to play before that. Only for a guide with `values`.
    """

    def __init__(
        self, rules: Rules, simulations: int = SIMULATIONS, guide: PolicyLike = "heuristic-v0", depth: int = 0
    ) -> None:
        self.rules, self._threads = rules, available_cores()
        self._simulations = checks.whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.guide = load(guide, rules)
        self._judge = self.guide if isinstance(self.guide, ValuePolicy) else None
        if depth and self._judge is None:
            raise ValueError(f"depth needs a guide with `values`, which {name_of(self.guide)} has not")
        self._depth = checks.whole_number("depth", depth, 0, 10**6)
        changes = [
            *([f"guide={name_of(self.guide)}"] if type(self.guide) is not HeuristicBot else []),
            *([f"simulations={simulations}"] if simulations != SIMULATIONS else []),
            *([f"depth={depth}"] if depth else []),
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

    def chances(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.float64]:
        """(B, 70): the chance to win after each legal move, and NaN for the others. All get an equal budget."""
        floats = as_observations(observation)
        masks = as_masks(action_mask, len(floats))
        chances = np.full(masks.shape, np.nan)
        for row, mask in enumerate(masks):
            legal = np.flatnonzero(mask)
            seeds = rng.integers(2**64, size=max(2, self._simulations // max(len(legal), 1)), dtype=np.uint64)
            moves, root = legal.repeat(len(seeds)), self._roots(floats[row : row + 1], mask[None])
            results = self._simulate(root, np.zeros_like(moves), np.tile(seeds, len(legal)), moves, rng)
            chances[row, legal] = results.reshape(len(legal), -1).mean(axis=1)
        return chances

    def _roots(self, floats: Floats, masks: Mask) -> States:
        roots = decode(floats, self.rules)
        if roots["to_act"].any() or (masks != self._look(roots, np.arange(len(roots)))[1]).any():
            raise ValueError("search needs the observation and the mask of the seat to act")
        return roots

    def _choose(self, floats: Floats, masks: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        roots, everyone = self._roots(floats, masks), np.arange(len(floats))
        usual = ask(self.guide, floats, masks, rng, self.rules)
        rivals = masks.copy()
        rivals[everyone, usual] = False
        rounds = np.ceil(np.log2(rivals.sum(axis=1) + 1)).astype(int)
        # Of each rival's lead over the guide's move, world by world: the count, the sum and the sum of squares.
        count, total, squares = np.zeros((3, *masks.shape))
        for finished in range(rounds.max()):
            running = rivals & (rounds > finished)[:, None]
            running[everyone, usual] = rounds > finished
            worlds = np.maximum(
                2 if finished == 0 else 0, self._simulations // rounds // np.maximum(running.sum(axis=1), 1)
            )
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

    def _leads(
        self, roots: States, running: Mask, usual: NDArray[Any], worlds: NDArray[Any], rng: np.random.Generator
    ) -> tuple[NDArray[Any], ...]:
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

    def _simulate(
        self, roots: States, rows: NDArray[Any], seeds: NDArray[Any], moves: NDArray[Any], rng: np.random.Generator
    ) -> NDArray[np.float64]:
        """Seat 0's chance to win, in each world."""
        worlds, seats = np.empty(len(rows), STATE), self.rules.num_players
        run_rows(playouts.try_actions, len(rows), self._threads, roots, rows, seeds, moves, worlds)
        if type(self.guide) is HeuristicBot:  # compiled to the end, which is several times quicker
            scratch = _scratch(len(rows))[1:]
            run_rows(
                playouts.play_out,
                len(rows),
                self._threads,
                worlds,
                *scratch,
                *heuristic_settings(self.rules),
                min_rows=_MIN_ROWS,
            )
        results, choices = np.full(len(rows), np.nan), np.zeros(len(rows), int)
        while len(live := np.flatnonzero((worlds["phase"] != Phase.OVER) & np.isnan(results))):
            if self._judge is not None:
                choices[live] += worlds["to_act"][live] == 0
                judged, live = live[choices[live] > self._depth], live[choices[live] <= self._depth]
                if len(judged):
                    results[judged] = np.nan_to_num(self._judge.values(self._look(worlds, judged)[0])[:, 0])
            if len(live):
                actions = ask(self.guide, *self._look(worlds, live), rng, self.rules)
                run_rows(playouts.play_on, len(live), self._threads, worlds, live, plain(actions, np.int64))
        ended = np.where(worlds["winner"] == NOBODY, 1 / seats, worlds["winner"] == 0)
        return np.where(np.isnan(results), ended, results)

    def _look(self, worlds: States, rows: NDArray[Any]) -> tuple[Floats, Mask]:
        floats, views, masks = _scratch(len(rows))
        run_rows(playouts.look, len(rows), self._threads, worlds, rows, views, masks)
        return floats, masks.view(bool)


def _scratch(rows: int) -> tuple[Floats, NDArray[Any], NDArray[np.uint8]]:
    floats = np.empty((rows, layout.SIZE), np.float32)
    return floats, fields(floats), np.empty((rows, NUM_ACTIONS), np.uint8)
