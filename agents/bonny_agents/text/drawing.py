"""Draws positions that are worth asking about."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bonny_agents.analysis import default_adviser
from bonny_agents.policies.language.prompts import Question, Situation, checked_prompt, default_prompt, situation_of
from bonny_agents.policies.loading import load
from bonny_agents.policies.optimal import OptimalPolicy
from bonny_agents.solver import is_solvable
from bonny_agents.text.move_values import MoveValues, Solved, simulated
from bonny_agents.text.rows import FORMAT, MAX_ROWS
from bonny_agents.text.scoring import constant_regrets
from bonny_env import BatchEnv, Game, Rules
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.engine import Positions
from bonny_env.policy import PolicyLike, digest_of, name_of, without_memory
from bonny_env.rule_range import SEEN_FIELDS
from bonny_env.seating import Player
from bonny_env.support import Array, Json, checks

MAX_SIMULATIONS = 20_000
#: One rule set in so many is held out for the test split.
TEST_ONE_IN = 5
#: The best constant answer is to have at least this share of the regret of a random answer.
CONSTANT_SHARE = 0.9
#: The games that are tried for one row: before balance is given up, and in all.
GAMES_FOR_BALANCE, MOST_GAMES = 50, 2000
#: Most positions are passed over after one in so many of the simulations.
SCREENING_ONE_IN = 8
#: An estimated gap must pass `min_gap` by so many standard errors.
CERTAINTY = 1.5
_GAMES_AT_ONCE = 128


def decisions(
    rules: RulesOrList = None,
    count: int = 1000,
    seed: int = 0,
    *,
    split: str | None = None,
    policy: PolicyLike | None = None,
    simulations: int = 500,
    min_gap: float = 0.02,
    balanced: bool = True,
    prompt: Callable[[Situation], str] = default_prompt,
    progress: Callable[[int], object] | None = None,
) -> list[Json]:
    """Draw positions with a real choice, each from a game of its own, as rows of plain JSON with every move's value.

    A row has these keys:

    - "prompt" is one chat message from the user. It shows the position, and no history.
    - "moves" and "effects" have the legal moves in the order of `Game.legal_actions`, and what each costs or pays.
    - "values" and "errors" have each move's chance to win, and its standard error.
    - "best" is the index of a best move. Others often tie with it, so score by the values.
    - "policy" and "simulations" say who plays on after the move, and in how many playouts. Exact values have 0.
    - "position" is a `Game.to_dict` in which seat 0 is to act. The cards that it cannot see are dealt anew.
    - "format" is 1.

    Values are exact where `exact.is_solvable` holds. Elsewhere, one set of playouts chooses the position and its best
    move, and another gives the values. So a regret can be negative, but noise does not pass for regret.

    Args:
        rules: A list, such as `RuleRange.draw` gives, is a mix in which the entries take turns.
        count: It draws so many rows, up to 200,000.
        seed: This fixes the rows.
        split: "test" takes a fifth of the distinct rules in the list, and "train" takes the others. Which those are
            depends on neither the seed nor their order.
        policy: This policy without memory plays the games, and plays on where values are estimated. By default it is
            the perfect player where the game is solved, the champion under its own rules, and else the generalist.
        simulations: Each of the two sets has so many playouts of each move, up to 20,000.
        min_gap: Positions whose best and worst moves differ by less than this chance to win are left out.
        balanced: If true, positions are passed over until, over a few hundred rows, the best constant answer has about
            nine tenths of a random answer's regret.
        prompt: This function makes the prompt from a `Situation`.
        progress: This is called with 1 after each row.
    """
    count = checks.whole_number("count", count, 1, MAX_ROWS)
    seed = checks.seed_or_fresh(seed)
    simulations = checks.whole_number("simulations", simulations, 2, MAX_SIMULATIONS)
    min_gap = checks.number("min_gap", min_gap, 0, 1)
    prompt = checked_prompt(prompt)
    balance = _Balance(checks.flag("balanced", balanced))
    split = None if split is None else checks.one_of("split", split, ("train", "test"))
    listed = _of_split(BatchRules(rules, 1).listed, split)

    rows: list[Any] = [None] * count
    rng = np.random.default_rng([seed, 0 if split is None else 1 + (split == "test")])
    for first, entry in enumerate(rng.permutation(len(listed))[:count]):
        source = _Source(listed[entry], policy, simulations, rng)
        for index in range(first, count, len(listed)):
            rows[index] = source.row(*source.next_choice(min_gap, balance), prompt)
            balance.add(rows[index])
            if progress:
                progress(1)
    return rows


def _of_split(listed: tuple[Rules, ...], split: str | None) -> tuple[Rules, ...]:
    if split is None:
        return listed
    keys = list(map(_digest_of_seen_fields, listed))
    distinct = sorted(set(keys))
    if len(distinct) < 2:
        raise ValueError("a split holds rules out, so it needs a list of at least two different rules")
    held_out = set(distinct[: -(-len(distinct) // TEST_ONE_IN)])
    return tuple(rules for rules, key in zip(listed, keys, strict=True) if (key in held_out) == (split == "test"))


def _digest_of_seen_fields(rules: Rules) -> str:
    """Rules that differ only in the other fields are the same game to a model."""
    return digest_of({name: value for name, value in rules.differences(Rules()).items() if name in SEEN_FIELDS})


class _Balance:
    """The total regret of each constant answer, and of a random one, in the rows so far."""

    def __init__(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self._constants = constant_regrets(np.zeros(1), 0)
        self._random = 0.0

    def allows(self, values: Array) -> bool:
        """While a constant answer does too well, only a position in which it does badly is allowed."""
        answer = self._constants.argmin()
        if not self._is_wanted or self._constants[answer] >= CONSTANT_SHARE * self._random:
            return True
        return bool(constant_regrets(values, int(values.argmax()))[answer] >= values.max() - values.mean())

    def add(self, row: Json) -> None:
        values = np.array(row["values"])
        self._constants += constant_regrets(values, row["best"])
        self._random += values[row["best"]] - values.mean()


class _Source:
    """The positions and the values of one set of rules."""

    def __init__(self, rules: Rules, policy: PolicyLike | None, simulations: int, rng: np.random.Generator) -> None:
        self._rules = rules
        self._simulations = simulations
        self._rng = rng
        self._solved = Solved(rules) if is_solvable(rules) else None
        if policy is None:
            policy = OptimalPolicy(rules) if self._solved else default_adviser(rules)
        self._policy = without_memory(load(policy, rules), "for playouts, since determinized worlds have no past")
        self._games = self._positions()

    def next_choice(self, min_gap: float, balance: _Balance) -> tuple[Game, int]:
        """A position, and the index of its best move."""
        for tried, game in enumerate(itertools.islice(self._games, MOST_GAMES)):
            if game is None:
                continue
            for worlds in (self._simulations // SCREENING_ONE_IN + 1, self._simulations):
                values = self._values(game, worlds)
                if values.gap(CERTAINTY) < min_gap or (tried < GAMES_FOR_BALANCE and not balance.allows(values.means)):
                    break
            else:
                return game, int(values.means.argmax())
        raise ValueError(
            f"{MOST_GAMES:,} games gave too few choices whose moves differ by min_gap ({min_gap:g}), "
            f"under the rules {self._rules.differences(Rules())}"
        )

    def row(self, game: Game, best: int, prompt: Callable[[Situation], str]) -> Json:
        """Its values come from new simulations, so that the luck which chose the position does not count again."""
        values = self._values(game, self._simulations)
        question = Question.about(situation_of(game.observe(0), None, game.legal_actions(), self._rules), prompt)
        return {
            "format": FORMAT,
            "prompt": [{"role": "user", "content": question.prompt}],
            "moves": question.moves,
            "effects": question.effects,
            "values": values.means.tolist(),
            "errors": values.errors.tolist(),
            "best": best,
            "policy": str(OptimalPolicy.name if self._solved else name_of(self._policy)),
            "simulations": 0 if self._solved else self._simulations,
            "position": game.to_dict(),
        }

    def _values(self, game: Game, worlds: int) -> MoveValues:
        return self._solved(game) if self._solved else simulated(game, self._policy, worlds, self._rng)

    def _positions(self) -> Iterator[Game | None]:
        """From each game, one of its choices with equal chances, as the seat knows it. None if it had no choice."""
        rng, player = self._rng, Player(self._policy, self._rules)
        batch = BatchEnv(_GAMES_AT_ONCE, self._rules, int(rng.integers(2**63)), skip_forced=True, autoreset=False)
        while True:
            out = batch.reset()
            kept, choices = out.observation.copy(), np.zeros(_GAMES_AT_ONCE, np.int64)
            while (is_live := out.to_act >= 0).any():
                has_choice = out.action_mask.sum(axis=1) > 1
                choices += has_choice
                is_kept = has_choice & (rng.random(_GAMES_AT_ONCE) * choices < 1)
                kept[is_kept] = out.observation[is_kept]
                moves = np.zeros(_GAMES_AT_ONCE, np.int64)
                moves[is_live] = player.ask(Positions.seen_in(out.observation[is_live], self._rules), rng)
                out = batch.step(moves)
            for observation, seen in zip(kept, choices, strict=True):
                yield Game.from_observation(observation, self._rules, int(rng.integers(2**31))) if seen else None
