"""A network that sees all hands, and says who is likely to win. It never plays, and no policy gets its view."""

import os
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from bonny_agents.networks.compiled import CompiledNetwork
from bonny_agents.networks.judge import input_size, judge_inputs
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import GENERALIST_JUDGE, JUDGE, is_champions_game, shipped_name, unambiguous
from bonny_env import Rules
from bonny_env.engine import Positions
from bonny_env.odds.dice_values import expectation_tables, mixed_expectation_tables
from bonny_env.policy import BuiltInPolicy, PolicyInfo
from bonny_env.support import Array, PathLike


@runtime_checkable
class Judge(Protocol):
    name: str

    def chances(self, games: Positions) -> Array:
        """(games, num_players), by seat, for games that are not over."""


#: True for the shipped judge that suits the rules, or else a judge's name, file or run.
JudgeLike: TypeAlias = bool | PathLike | Judge


def load_judge(judge: JudgeLike, rules: Rules) -> Judge:
    if judge is True:
        judge = unambiguous(JUDGE if is_champions_game(rules) else GENERALIST_JUDGE)
    if isinstance(judge, str | os.PathLike):
        return NetworkJudge(PolicyFile.load(judge, rules), rules, shipped_name(judge) or os.fspath(judge))
    if not isinstance(judge, Judge):
        raise ValueError(f"adjust takes True, False or a judge's file, not {type(judge).__name__}")
    return judge


class NetworkJudge(BuiltInPolicy):
    def __init__(self, stored: PolicyFile, rules: Rules, name: str) -> None:
        if stored.architecture["kind"] != "judge":
            raise ValueError(f"{name} is a policy, and no judge: train one with algo = 'judge'")
        seats = self._input_seats = len(stored.weights["value.bias"])
        if rules.num_players > seats or rules.num_players not in (*stored.rule_range.table_sizes, seats):
            sizes = " or ".join(map(str, stored.rule_range.table_sizes))
            raise ValueError(f"{name} judges games of {sizes} players, not {rules.num_players}")
        if stored.architecture["inputs"] != input_size(seats):
            raise ValueError(f"{name} must have {input_size(seats)} inputs")
        self.name, self.rules = name, rules
        self._rule_range = stored.rule_range
        #: Writes its file.
        self.save = stored.save
        self._forward, self._content = CompiledNetwork(stored.forward(rules)), stored.content()

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, settings=self._content, rule_range=self._rule_range)

    def chances(self, games: Positions) -> Array:
        seats = self.rules.num_players
        tables = mixed_expectation_tables(seats) if self._rule_range.is_varied else expectation_tables(self.rules)
        inputs = judge_inputs(games.states(games.to_act), games.expected_dice(tables), self._input_seats)
        odds = self._forward(inputs).T.copy()  # NumPy is slow along short rows
        odds = np.exp(odds - odds.max(axis=0))
        places = (np.arange(seats)[:, None] - games.to_act) % seats
        return np.take_along_axis(odds / odds.sum(axis=0), places, axis=0).T
