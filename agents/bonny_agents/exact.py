"""These functions give exact figures for the games without cards, with two or three players.

The solution ignores `max_turns`, so that must be at least ten times the target, and proportionally more with dice that
bring fewer coins. A figure is also refused if more than 1 in 100,000 of its games would be truncated.
"""

import itertools

import numpy as np

from bonny_agents import dice_turns, three_players
from bonny_agents.policies.loading import load, stored_rules
from bonny_agents.policies.optimal import OptimalPolicy
from bonny_agents.solver import TOLERANCE, DiceGame, Solution, chances_between, is_solvable, solvable, solve
from bonny_env import PolicyError, Rules, StochasticPolicy
from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine import Positions
from bonny_env.policy import PolicyLike, members_of, name_of, without_memory
from bonny_env.rules import as_rules
from bonny_env.seating import Player
from bonny_env.support import Array

__all__ = ["OptimalPolicy", "Solution", "exploitability", "is_solvable", "solve", "win_rate"]


class RandomPolicyError(PolicyError, dice_turns.NoExactFigureError):
    """A policy plays at random, and does not state its probabilities."""


def exploitability(policy: PolicyLike, rules: Rules | None = None) -> float:
    """Return the win rate of a best response to copies of the policy, less 1/n, averaged over the starting seats.

    The rules have no cards, and two players, or three with a target of at most 20. The policy has no memory, and is
    deterministic or has `probabilities`. By default the rules are its own if those have no cards, and else
    `Rules.dice_only()`.
    """
    rules = _own_or_usual(policy) if rules is None else as_rules(rules)
    if three_players.is_tractable(rules):
        return max(0.0, three_players.best_response_rate(_chances_of(policy, rules), rules) - 1 / 3)
    if not is_solvable(rules):
        raise ValueError(
            "exploitability is exact only without cards (Rules.dice_only(), or --dice-only), for two players or for "
            f"three with a target of at most {three_players.MAX_TARGET}, and with max_turns at least "
            f"{dice_turns.TURNS_PER_COIN} times target_coins, or more with dice that bring fewer coins"
        )
    game = DiceGame(rules)
    theirs = game.turns_of(_chances_of(policy, rules))
    waiting = solve(rules).table.reshape(-1)  # the policy's chance when it is to move; any start will do
    while True:
        response = game.best_turns(waiting)
        moving, next_waiting = chances_between(response, theirs)
        if np.abs(next_waiting - waiting).max() < TOLERANCE:
            dice_turns.refuse_truncation([response, theirs], rules)
            return max(0.0, float(moving[game.start] - next_waiting[game.start]) / 2)
        waiting = next_waiting


def win_rate(a: PolicyLike, b: PolicyLike, rules: Rules | None = None) -> float:
    """Return the exact chance that `a` beats `b`, averaged over both starts. `rules` are as in `exploitability`."""
    rules = solvable(_own_or_usual(a, b) if rules is None else rules)
    game = DiceGame(rules)
    ours, theirs = (
        [(game.turns_of(_chances_of(member, rules)), chance) for member, chance in members_of(load(each, rules))]
        for each in (a, b)
    )
    total = 0.0
    for (own, own_chance), (other, other_chance) in itertools.product(ours, theirs):
        dice_turns.refuse_truncation([own, other], rules)
        first, second = chances_between(own, other)
        total += own_chance * other_chance * float(first[game.start] + 1 - second[game.start]) / 2
    return total


def _own_or_usual(*policies: PolicyLike) -> Rules:
    return next((own for own in map(stored_rules, policies) if own and not own.has_cards), Rules.dice_only())


def _chances_of(given: PolicyLike, rules: Rules) -> dice_turns.Chances:
    policy = without_memory(load(given, rules), "the exact solver, which asks about positions and not games")
    player = Player(policy, rules)

    def chances_in(games: Positions) -> Array:
        if isinstance(policy, StochasticPolicy):
            return player.probabilities(games)
        once, again = (player.ask(games, np.random.default_rng(seed)) for seed in (0, 1))
        if (once != again).any():
            raise RandomPolicyError(
                f"policy {name_of(policy)!r} plays at random, so an exact figure needs its `probabilities`"
            )
        return np.asarray(once[:, None] == np.arange(NUM_ACTIONS))

    return chances_in
