"""What a policy thinks of a position."""

from typing import NamedTuple

import numpy as np

from bonny_agents.dice import rerolls
from bonny_agents.policies.loading import load
from bonny_agents.policies.network import NetworkPolicy
from bonny_agents.policies.search import Search
from bonny_env import Game, Policy, StochasticPolicy, ValuePolicy, actions
from bonny_env.components import Colour, Face
from bonny_env.policy import PolicyLike, ask
from bonny_env.support import checks


class Advice(NamedTuple):
    """On one legal move."""

    action: int
    words: str
    #: The policy's probability for it.
    preference: float
    #: Of the seat to act, if it plays this and the policy then plays for everybody. An estimate, from simulations.
    win_chance: float
    #: For a reroll, the chance that it busts.
    bust_risk: float | None


def advise(game: Game, policy: PolicyLike = "champion", simulations: int = 20_000, seed: int = 0) -> list[Advice]:
    """Every legal move, the policy's favourite first. Only what the seat to act can see is used."""
    if game.to_act is None:
        raise ValueError("nobody is to act in this position: the game is over, or waits for chance")
    adviser, rng = load(policy, game.rules), np.random.default_rng(checks.seed_or_fresh(seed))
    seen, mask = game.observe(game.to_act)[None], game.action_mask()[None]
    if isinstance(adviser, NetworkPolicy):
        preferences = adviser.preferences(seen, mask)[0]
    elif isinstance(adviser, StochasticPolicy):
        preferences = np.asarray(adviser.probabilities(seen, mask))[0]
    else:
        preferences = np.arange(actions.NUM_ACTIONS) == choose(adviser, game, rng)
    guide = adviser.guide if isinstance(adviser, Search) else adviser
    chances, risks = Search(game.rules, simulations, guide).chances(seen, mask, rng)[0], bust_risks(game)
    advice = [
        Advice(each, game.describe(each), float(preferences[each]), float(chances[each]), risks.get(each))
        for each in game.legal_actions()
    ]
    return sorted(advice, key=lambda each: (-each.preference, -each.win_chance))


def choose(policy: Policy, game: Game, rng: np.random.Generator) -> int:
    """The policy's move for the seat to act."""
    legal = game.legal_actions()
    if game.to_act is None or len(legal) == 1:
        return legal[0]
    return int(ask(policy, game.observe(game.to_act)[None], game.action_mask()[None], rng, game.rules)[0])


def win_chances(policy: Policy, game: Game) -> list[float] | None:
    """Each seat's chance as the seat to act sees it. None where it has no choice, for networks learn choices only."""
    if game.is_over:
        return [float(reward > 0) for reward in game.rewards] if game.winner is not None else None
    if game.to_act is None or len(game.legal_actions()) < 2 or not isinstance(policy, ValuePolicy):
        return None
    return [float(chance) for chance in np.roll(policy.values(game.observe(game.to_act)[None])[0], game.to_act)]


def bust_risks(game: Game) -> dict[int, float]:
    """For each legal reroll."""
    view = game.view(None)
    if view["phase"] != "keep":
        return {}
    colours = tuple(Colour[word.upper()] for word in view["dice"][view["active"]])
    faces = tuple(Face[word.upper()] for word in view["faces"])
    return {
        action: rerolls.bust_risk(colours, faces, action) for action in game.legal_actions() if action != actions.STOP
    }
