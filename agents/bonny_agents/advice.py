"""What a policy thinks of a position."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from bonny_agents.dice import rerolls
from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.policies.loading import load
from bonny_agents.policies.network import NetworkPolicy
from bonny_agents.policies.search import Search
from bonny_agents.policies.simulation import can_judge, simulate
from bonny_env import Game, MemoryPolicy, Policy, Rules, StochasticPolicy, actions
from bonny_env.components import Colour, Face
from bonny_env.engine import Array, take, winning_actions
from bonny_env.errors import RulesMismatchWarning
from bonny_env.policy import PolicyLike, without_memory
from bonny_env.seating import NO_ACTION, ONLY_ROW, Follower, Player
from bonny_env.support import checks

#: For a chance to win that no network can give. It is then good to about five points.
PLAYOUTS = 400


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
    """Every legal move: any that wins at once, and then by the policy's liking. It uses only what the seat can see.

    A policy with memory needs a game that keeps its history. The champion then plays on in the simulations.
    """
    if game.to_act is None:
        raise ValueError("nobody is to act in this position: the game is over, or waits for chance")
    adviser, rng = load(policy, game.rules), np.random.default_rng(checks.seed_or_fresh(seed))
    preferences = _preferences(adviser, game, rng)
    guide = adviser.guide if isinstance(adviser, Search) else adviser
    search = Search(game.rules, simulations, champion(game.rules) if isinstance(guide, MemoryPolicy) else guide)
    chances = search.chances(game.observe(game.to_act)[None], game.action_mask()[None], rng, game.view(None)["turn"])[0]
    risks = bust_risks(game)
    advice = [
        Advice(each, game.describe(each), float(preferences[each]), float(chances[each]), risks.get(each))
        for each in game.legal_actions()
    ]
    winning = winning_moves(game)
    return sorted(advice, key=lambda each: (each.action not in winning, -each.preference, -each.win_chance))


def champion(rules: Rules) -> Policy:
    """The champion as an adviser. It warns of other rules only where somebody has named it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RulesMismatchWarning)
        policy: Policy = load("champion", rules)
    return policy


def win_chances(policy: Policy, game: Game, viewer: int | None = None) -> list[float] | None:
    """Each seat's chance as the viewer sees it: by default the seat to act.

    That is the policy's `values`, and so None where the viewer has no choice, for networks learn choices only.
    Where they do not hold under these rules or so near the last turn, it is from games that `heuristic` plays out.
    """
    if game.to_act is None:
        return [float(seat == game.winner) for seat in range(game.rules.num_players)] if game.is_over else None
    rules, record, viewer = game.rules, game.to_record(), game.to_act if viewer is None else viewer
    if not can_judge(policy, rules, int(record["turn"][0])):
        seeds, moves = np.arange(PLAYOUTS), np.full(PLAYOUTS, NO_ACTION)
        roots, guide = take(record, np.zeros_like(seeds)), HeuristicBot(rules)
        chances = simulate(roots, viewer, seeds, moves, guide, rules, np.random.default_rng(0)).mean(axis=0)
    elif viewer == game.to_act and len(game.legal_actions()) > 1:
        chances = Player(policy, rules).values(record, ONLY_ROW)[0]
    else:
        return None
    return [float(chance) for chance in np.roll(chances, viewer)]


def winning_moves(game: Game) -> list[int]:
    """Those that win before chance or a rival has a say."""
    return [int(action) for action in np.flatnonzero(winning_actions(game.to_record())[0])]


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


def _preferences(adviser: Any, game: Game, rng: np.random.Generator) -> Array:
    follower = Follower(adviser, game.rules)
    if follower.player.remembers:
        if not game.is_recorded:
            without_memory(adviser, "a bare position: give a replay and a move, or a game made with record=True")
        follower.catch_up(game, rng)
    elif isinstance(adviser, NetworkPolicy):
        return np.asarray(adviser.preferences(*follower.player.look(game.to_record(), ONLY_ROW))[0])
    elif isinstance(adviser, StochasticPolicy):
        return np.asarray(follower.player.probabilities(game.to_record(), ONLY_ROW)[0])
    return np.asarray(np.arange(actions.NUM_ACTIONS) == follower.choose(game, rng))
