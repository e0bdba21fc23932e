"""Perfect play in the two-player game without cards."""

import numpy as np

from bonny_agents.solver import DiceGame, solvable, solve
from bonny_env import Rules
from bonny_env.components import Phase
from bonny_env.observation import fields
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_masks, as_observations
from bonny_env.support import Floats, Ints, Mask


class OptimalPolicy(BuiltInPolicy):
    """Plays the two-player game without cards perfectly. Under rules that `solve` refuses, so does this."""

    name = DefaultName("optimal-v0")

    def __init__(self, rules: Rules) -> None:
        self._play_under(rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, settings={"bot": OptimalPolicy.name})

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        game = DiceGame(solvable(rules))
        values = solve(rules).table.reshape(-1)
        self._plans = np.concatenate([game.plan(values, chunk) for chunk in game.chunks], axis=2)

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        views = fields(as_observations(observation))
        target = self.rules.target_coins
        coins = np.rint(views["seats"]["coins"][:, :2] * target).astype(int).clip(0, target - 1)
        faces = views["faces"].argmax(axis=2) @ (4 ** np.arange(3, -1, -1))
        thrown = (views["thrown"] > 0) @ (1 << np.arange(4))
        planned: Ints = self._plans[thrown, faces, coins[:, 0] * target + coins[:, 1]]
        return np.where(views["phase"][:, Phase.KEEP] > 0, planned, as_masks(action_mask, len(views)).argmax(axis=1))
