"""A network that sees all hands, and says who is likely to win. It never plays, and no policy gets its view."""

import os
from typing import Protocol, TypeAlias

import numpy as np

from bonny_agents.dice.tables import MEASURES, outlook_of
from bonny_agents.policies.network import affine, rectified
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import JUDGE, NETWORKS
from bonny_env import Rules, observation
from bonny_env.components import MAX_PLAYERS, NUM_CARDS
from bonny_env.engine import NOBODY, Array, States, seats_in_view, states_of, take
from bonny_env.policy import Floats


class Judge(Protocol):
    name: str

    def chances(self, games: States) -> Array:
        """(games, num_players), by seat, for the engine's records of games that are not over."""


#: True for the shipped judge, or the file or the run of another.
JudgeLike: TypeAlias = bool | str | os.PathLike[str] | Judge


def load_judge(judge: JudgeLike, rules: Rules) -> Judge:
    if judge is True:
        return NetworkJudge(PolicyFile.load(NETWORKS / f"{JUDGE}-{rules.num_players}p.safetensors"), rules, JUDGE)
    if isinstance(judge, str | os.PathLike):
        return NetworkJudge(PolicyFile.load(judge), rules, os.fspath(judge))
    if isinstance(judge, bool) or not hasattr(judge, "chances"):
        raise ValueError(f"adjust takes True, False or a judge's file, not {type(judge).__name__}")
    return judge


def input_size(seats: int) -> int:
    return observation.used_size(seats) + NUM_CARDS * (1 + 2 * seats) + MEASURES


def inputs_of(games: States, rules: Rules) -> Floats:
    """The state as the seat to act has it, without that seat's number, and what its dice will come to."""
    states, seats = states_of(games, seats_in_view(games, np.arange(len(games)))), rules.num_players
    deck = observation.SIZE + MAX_PLAYERS
    hands = deck + NUM_CARDS * (1 + MAX_PLAYERS)
    parts = [
        states[:, : observation.used_size(seats)],
        states[:, deck : deck + NUM_CARDS * (1 + seats)],  # and which cards each seat holds
        states[:, hands : hands + NUM_CARDS * seats],
        outlook_of(games, rules),
    ]
    return np.concatenate(parts, axis=1)


class NetworkJudge:
    def __init__(self, stored: PolicyFile, rules: Rules, name: str) -> None:
        if stored.architecture["kind"] != "judge":
            raise ValueError(f"{name} is a policy, and no judge: train one with algo = 'judge'")
        if stored.weights["value.bias"].shape != (rules.num_players,):
            raise ValueError(f"{name} judges games of {stored.rules.num_players} players, not {rules.num_players}")
        if stored.architecture["inputs"] != input_size(rules.num_players):
            raise ValueError(f"{name} must have {input_size(rules.num_players)} inputs")
        self.name, self.rules, self.trained_rules, self.digest = name, rules, stored.rules, stored.digest()
        names = [*(f"hidden.{index}" for index in range(len(stored.architecture["hidden"]))), "value"]
        self._layers = [(stored.weights[f"{each}.weight"].T.copy(), stored.weights[f"{each}.bias"]) for each in names]

    def chances(self, games: States) -> Array:
        x = inputs_of(games, self.rules)
        for weight, bias in self._layers[:-1]:
            x = rectified(x @ weight, bias)
        odds = affine(x, *self._layers[-1]).T.copy()  # NumPy is slow along short rows
        odds = np.exp(odds - odds.max(axis=0))
        seats = self.rules.num_players
        places = (np.arange(seats)[:, None] - games["to_act"]) % seats
        return np.take_along_axis(odds / odds.sum(axis=0), places, axis=0).T


def chances_in(games: States, judge: Judge, seats: int) -> Array:
    """(games, seats), also where a game is over."""
    is_over = games["to_act"] == NOBODY
    if not is_over.any():
        return judge.chances(games)
    chances: Array = (games["winner"][:, None] == np.arange(seats)).astype(float)
    if not is_over.all():
        chances[~is_over] = judge.chances(take(games, ~is_over))
    return chances
