"""Looks ahead by playing out worlds that agree with its own observation."""

from typing import NamedTuple

import numpy as np

from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.policies.loading import load
from bonny_agents.policies.simulation import can_judge, simulate
from bonny_env import Rules, ValuePolicy
from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine import Positions
from bonny_env.policy import (
    BuiltInPolicy,
    DefaultName,
    PolicyInfo,
    PolicyLike,
    as_inputs,
    info_of,
    name_of,
    without_memory,
)
from bonny_env.seating import Player
from bonny_env.support import Array, Doubles, Floats, Ints, Mask, checks

SIMULATIONS = 1000
MAX_SIMULATIONS = 1_000_000
#: A move replaces the guide's own only if it leads by this many standard errors.
MIN_STANDARD_ERRORS = 0.7
#: Worlds in memory at once.
_WORLDS = 65_536


class _Trials(NamedTuple):
    """For each simulation: its position, its move, and how much better that did than the guide's in the same world."""

    rows: Array
    moves: Array
    leads: Array


class _Leads:
    """Of each move's lead over the guide's own, world by world: the count, the sum and the sum of squares."""

    def __init__(self, positions: int) -> None:
        self._count, self._total, self._squares = np.zeros((3, positions, NUM_ACTIONS))

    def add(self, trials: _Trials) -> None:
        cells = trials.rows * NUM_ACTIONS + trials.moves
        for sums, values in ((self._count, None), (self._total, trials.leads), (self._squares, trials.leads**2)):
            sums += np.bincount(cells, values, sums.size).reshape(sums.shape)

    def mean(self) -> Array:
        return np.asarray(self._total / np.maximum(self._count, 1))

    def standard_error(self) -> Array:
        count = np.maximum(self._count, 1)
        variance = np.maximum(self._squares / count - self.mean() ** 2, 0)
        return np.asarray(np.sqrt(variance / count))


class Search(BuiltInPolicy):
    """Tries each legal move in the same determinized worlds, and lets a guide play on from there for all seats.

    The budget goes to the moves that stay in the running, by successive halving. A move replaces the guide's own only
    if it has a clear lead. The search reads only the observation, so its worlds know no history.

    Args:
        rules: It plays under these.
        simulations: It plays at most so many worlds for one choice, up to 1,000,000, but every legal move gets two.
        guide: This is any policy without memory. If it has `values`, a simulation stops at the searcher's next choice,
            and takes the guide's value. No other seat's value would do, since none sees the cards that the searcher
            kept.
        depth: The searcher plays so many further choices of its own before that. It needs a guide with `values`.
    """

    info = property(BuiltInPolicy._fresh_info)

    def __init__(
        self, rules: Rules, simulations: int = SIMULATIONS, guide: PolicyLike = "heuristic-v0", depth: int = 0
    ) -> None:
        self.rules = rules
        self._simulations = checks.whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.guide = without_memory(load(guide, rules), "as a guide, since determinized worlds have no past")
        self._has_values = isinstance(self.guide, ValuePolicy)
        if depth and not self._has_values:
            raise ValueError(f"depth needs a guide with `values`, which {name_of(self.guide)} has not")
        self._depth = checks.whole_number("depth", depth, 0, 10**6)
        options = {"guide": name_of(self.guide), "simulations": simulations, "depth": depth}
        defaults = {"guide": HeuristicBot.name, "simulations": SIMULATIONS, "depth": 0}
        changes = ", ".join(f"{key}={value}" for key, value in options.items() if value != defaults[key])
        self.name = DefaultName(f"search-v0({changes})" if changes else "search-v0")

    def _describe(self) -> PolicyInfo:
        guide = info_of(self.guide)
        settings = {"simulations": self._simulations, "depth": self._depth, "guide": guide.settings_as_part}
        return PolicyInfo(
            rules=self.rules, repeatable=guide.repeatable, settings=guide.settings_as_part and settings, slow=True
        )

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self.guide = load(self.guide, rules)

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        """Return the best move that it finds for each row."""
        floats, masks = as_inputs(observation, action_mask)
        chosen = masks.argmax(axis=1)
        open_rows = np.flatnonzero(masks.sum(axis=1) > 1)
        at_once = max(1, _WORLDS // max(self._simulations, 2 * NUM_ACTIONS))
        for first in range(0, len(open_rows), at_once):
            rows = open_rows[first : first + at_once]
            chosen[rows] = self._choose(floats[rows], masks[rows], rng)
        return chosen  # type: ignore[no-any-return]

    def chances(self, observation: Floats, action_mask: Mask, rng: np.random.Generator, turn: int = 0) -> Doubles:
        """Return the (B, 70) chances to win after each legal move, with NaN for the others. All get an equal budget.

        `turn` is the number of turns completed, which an observation leaves out. Give it if the game may reach
        `max_turns`. In that case, and where the guide's `values` were made for other rules, the games are played to
        their end. A truncated game counts as not won.
        """
        floats, masks = as_inputs(observation, action_mask)
        roots = self._roots(floats, masks, checks.whole_number("turn", turn, 0, self.rules.max_turns - 1))
        depth = self._depth if can_judge(self.guide, self.rules, turn) else None
        chances = np.full(masks.shape, np.nan)
        for row, mask in enumerate(masks):
            legal = np.flatnonzero(mask)
            seeds = rng.integers(2**64, size=max(2, self._simulations // max(len(legal), 1)), dtype=np.uint64)
            moves, game_seeds, results = legal.repeat(len(seeds)), np.tile(seeds, len(legal)), []
            for first in range(0, len(moves), _WORLDS):
                part = slice(first, first + _WORLDS)
                worlds = roots[np.full(len(moves[part]), row)].resample(0, game_seeds[part])
                results.append(simulate(worlds, 0, moves[part], self.guide, rng, depth))
            chances[row, legal] = np.concatenate(results)[:, 0].reshape(len(legal), -1).mean(axis=1)
        return chances

    def _roots(self, floats: Floats, masks: Mask, turn: int = 0) -> Positions:
        roots = Positions.seen_in(floats, self.rules, turn)
        if roots.to_act.any() or (masks != roots.choices()[1]).any():
            raise ValueError("search needs the observation and the mask of the seat to act")
        return roots

    def _choose(self, floats: Floats, masks: Mask, rng: np.random.Generator) -> Ints:
        roots, every = self._roots(floats, masks), np.arange(len(floats))
        usual = Player(self.guide, self.rules).ask(roots, rng)
        is_usual = np.arange(NUM_ACTIONS) == usual[:, None]
        challengers, leads = masks & ~is_usual, _Leads(len(floats))
        rounds = np.ceil(np.log2(masks.sum(axis=1))).astype(int)
        for finished in range(rounds.max()):
            running = (challengers | is_usual) & (rounds > finished)[:, None]
            budget = self._simulations // rounds // np.maximum(running.sum(axis=1), 1)
            worlds = np.maximum(budget, 2) if finished == 0 else budget
            leads.add(self._try(roots, running, usual, worlds, rng))
            mean = np.where(challengers, leads.mean(), -np.inf)
            rank = np.argsort(np.argsort(-mean, axis=1, kind="stable"), axis=1)
            better_half = np.maximum(1, challengers.sum(axis=1, keepdims=True) // 2)
            challengers &= rank < better_half
        best = mean.argmax(axis=1)
        is_clear = mean[every, best] > MIN_STANDARD_ERRORS * leads.standard_error()[every, best]
        return np.where(is_clear, best, usual)

    def _try(self, roots: Positions, running: Mask, usual: Array, worlds: Array, rng: np.random.Generator) -> _Trials:
        """Each move that is `running` in a position is played in the same `worlds` worlds."""
        pair_rows, pair_moves = np.nonzero(running)
        lengths = worlds[pair_rows]
        rows, moves = pair_rows.repeat(lengths), pair_moves.repeat(lengths)
        pair_starts, first_worlds = lengths.cumsum() - lengths, worlds.cumsum() - worlds
        within_pair = np.arange(len(rows)) - pair_starts.repeat(lengths)
        world = first_worlds[rows] + within_pair
        seeds = rng.integers(2**64, size=worlds.sum(), dtype=np.uint64)
        games = roots[rows].resample(0, seeds[world])
        depth = self._depth if self._has_values else None
        results = simulate(games, 0, moves, self.guide, rng, depth, cut_off_share=1 / self.rules.num_players)[:, 0]
        baseline, is_usual = np.zeros(len(seeds)), moves == usual[rows]
        baseline[world[is_usual]] = results[is_usual]
        return _Trials(rows, moves, results - baseline[world])
