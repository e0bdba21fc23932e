"""What a policy thinks of a position."""

from typing import NamedTuple

import numpy as np

from bonny_agents.analysis import Analysis, default_adviser
from bonny_agents.policies.loading import load
from bonny_agents.policies.network import NetworkPolicy
from bonny_agents.policies.search import MAX_SIMULATIONS, Search
from bonny_env import Game, MemoryPolicy, PolicyError, StochasticPolicy, actions
from bonny_env.components import Colour, Face
from bonny_env.odds import rerolls
from bonny_env.policy import AnyPolicy, PolicyLike, info_of, without_memory
from bonny_env.seating import Follower
from bonny_env.support import Array, checks


class Advice(NamedTuple):
    """`advise` says this about one legal move."""

    #: This is the move's id.
    action: int
    #: This describes it.
    words: str
    #: The policy gives it this probability.
    preference: float
    #: The seat to act has this chance if it plays so, and the policy then plays for all. Only a certain win has 1.
    win_chance: float
    #: A reroll busts with exactly this chance.
    bust_risk: float | None


def advise(game: Game, policy: PolicyLike | None = None, simulations: int = 20_000, seed: int = 0) -> list[Advice]:
    """Return an `Advice` for every legal move, in the order of the policy's preference.

    It uses only what the seat to act knows, so in a typed position only the sizes of the rivals' hands matter. A move
    that is certain to win within the turn comes first, and one that is certain to lose comes last.

    The chances come from playouts in determinizations, whose hidden cards agree with all that the seat has seen. The
    policy plays every seat for about three rounds, and then its value is taken. A network's values are trusted only
    under rules that it has learned, and while each seat has at least three times the target in turns left, or more with
    slow dice. Elsewhere the games are played to their end, and by `heuristic` unless you name a policy. A game that
    runs out of turns is won by nobody.

    Args:
        game: The seat to act in this `Game` is advised.
        policy: By default this is the champion under its own rules, and else the generalist. The first move is then the
            table's hint: the network's move, unless playouts show that another is clearly better. A policy with memory
            needs a game that keeps its history, and the default policy then plays on in the playouts.
        simulations: All moves share so many playouts.
        seed: This fixes the playouts.
    """
    usual = default_adviser(game.rules)
    adviser = usual if policy is None else load(policy, game.rules)
    seed = checks.seed_or_fresh(seed)
    simulations = checks.whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
    is_usual = info_of(adviser).digest == usual.info.digest
    guide = adviser.guide if isinstance(adviser, Search) else adviser
    choice = Analysis(game, seed, None if is_usual or isinstance(guide, MemoryPolicy) else guide)
    legal, risks = game.legal_actions(), bust_risks(game)
    preferences = _preferences(adviser, game, np.random.default_rng(seed))
    advice = [
        Advice(action, game.describe(action), float(preferences[action]), chance, risks.get(action))
        for action, chance in zip(legal, choice.chances(legal, max(2, simulations // len(legal))), strict=True)
    ]
    hinted = choice.best if is_usual else None
    return sorted(
        advice, key=lambda each: (each.action != hinted, choice.rank(each.action), -each.preference, -each.win_chance)
    )


def bust_risks(game: Game) -> dict[int, float]:
    """For each legal reroll."""
    view = game.view(None)
    if view["phase"] != "keep":
        return {}
    colours = tuple(Colour[word.upper()] for word in view["dice"][view["active"]])
    faces = tuple(Face[word.upper()] for word in view["faces"])
    return {
        action: rerolls.bust_risk(colours, faces, action, game.rules)
        for action in game.legal_actions()
        if action != actions.STOP
    }


def _preferences(adviser: AnyPolicy, game: Game, rng: np.random.Generator) -> Array:
    follower = Follower(adviser, game.rules)
    if follower.player.remembers:
        if not game.is_recorded:
            without_memory(adviser, "a bare position: give a replay and a move, or a game made with record=True")
        follower.catch_up(game, rng)
    elif isinstance(adviser, NetworkPolicy):
        return np.asarray(adviser.preferences(*follower.player.look(game.to_positions()))[0])
    elif isinstance(adviser, StochasticPolicy):
        return np.asarray(follower.player.probabilities(game.to_positions())[0])
    defaults_before = follower.player.defaults[..., 0].sum()
    chosen = follower.choose(game, rng)
    if follower.player.defaults[..., 0].sum() > defaults_before:
        raise PolicyError(f"policy {follower.player.info.name!r} gave no legal answer in this position")
    return np.asarray(np.arange(actions.NUM_ACTIONS) == chosen)
