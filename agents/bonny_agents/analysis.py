"""Judges a seat's moves from what that seat knows. Hints, advice and reviews all ask here, so they agree.

What is certain within the turn is worked out exactly, and comes first. All else is estimated by playouts in
determinized worlds. Every move is tried in the same worlds, so most of the luck cancels in a comparison.
"""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np

from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.policies.loading import load
from bonny_agents.policies.simulation import can_judge, simulate, turns_to_go
from bonny_agents.storage.shipped import default_policy
from bonny_env import Game, Policy, Rules, actions
from bonny_env.errors import RulesMismatchWarning
from bonny_env.support import Array, Json, one_blas_thread

#: A playout takes the network's value after this many more choices of the seat, which is about three of its turns.
#: Right after a move, that value is unreliable, and so serves only to pick what is worth playing out.
HORIZON = 8
#: A lead is clear if it exceeds this chance to win by this many standard errors.
LEAST_LEAD, CERTAINTY = 0.003, 2.5
#: Only a certain win is given a higher chance, so that no other prints as 100%.
HIGHEST_ESTIMATE = 0.994

#: Budgets are in turns of play, which measure time and keep the figures repeatable.
_FOR_A_CHANCE, _FOR_SCREENING, _FOR_A_CHALLENGE = 8000, 6000, 20_000
#: The bot plays this many turns in the time of a network's one.
_BOT_SPEED = 16
_FEWEST_WORLDS, _MOST_WORLDS, _VALUED_WORLDS = 128, 8192, 64
#: Each use has random numbers of its own, since judging a move in the worlds that picked it has selection bias.
_SCREENING, _CHALLENGING, _COSTING, _ESTIMATING = range(4)
#: Playouts in memory at once.
_AT_ONCE = 65_536


class Hint(NamedTuple):
    action: int
    #: The seat's chance to win if it plays that.
    chance: float


class Lead(NamedTuple):
    """How much more often one move wins than another."""

    mean: float
    error: float

    @property
    def is_clear(self) -> bool:
        return self.mean > LEAST_LEAD + CERTAINTY * self.error


@functools.lru_cache(maxsize=16)
def default_adviser(rules: Rules) -> Any:
    """The champion under its own rules, and else the generalist. It does not warn, since nobody has named it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RulesMismatchWarning)
        return load(default_policy(rules), rules)


def hint(game: Game) -> Hint:
    """For the seat to act."""
    choice = Analysis(game)
    return Hint(choice.best, choice.chances([choice.best])[0])


def equivalence_key(view: Json, action: int) -> object:
    """The same for moves that cannot differ: rerolls of like dice, and the two rotations of two players."""
    move = actions.MOVES[action]
    if move.kind == actions.Kind.REROLL:
        colours, faces = view["dice"][view["active"]], view["faces"]
        return tuple(tuple(sorted(each[slot] for slot in move.slots)) for each in (colours, faces))
    return actions.ROTATE_NEXT if action == actions.ROTATE_PREVIOUS and len(view["coins"]) == 2 else action


class Analysis:
    """The choice of the seat to act.

    Args:
        guide: plays on for every seat. By default that is the `default_adviser`, or `heuristic` where its values
            do not hold.
    """

    def __init__(self, game: Game, seed: int = 0, guide: Policy | None = None) -> None:
        if game.to_act is None:
            raise ValueError("nobody is to act in this position: the game is over, or waits for chance")
        self._game, self._seat, self._seed = game, game.to_act, seed
        self._view = game.view(None)
        rules, self._knowledge, self._adviser = game.rules, game.knowledge(self._seat), default_adviser(game.rules)
        self._has_values = can_judge(guide or self._adviser, rules, self._view["turn"])
        self._is_bot_guided = guide is None and not self._has_values
        self._guide = HeuristicBot(rules) if self._is_bot_guided else guide or self._adviser

        #: The chance to win after each move that decides the game within this turn: 1 or 0.
        self.certain = dict.fromkeys(self._knowledge.deciding_actions(), float(self._seat == self._view["active"]))
        self._wins_at_once = game.winning_actions()

    def rank(self, action: int) -> tuple[float, bool, bool]:
        """Sorts certain wins first, the quickest of them at the top, and certain losses last."""
        certain = self.certain.get(action, 0.5)
        wins_slowly = certain == 1 and bool(actions.MOVES[action].slots)
        loses_quickly = certain == 0 and action == actions.PASS
        return -certain, action not in self._wins_at_once, wins_slowly or loses_quickly

    @functools.cached_property
    def best(self) -> int:
        """A move that is certain to win. Without one, the adviser's, unless another clearly beats it in playouts."""
        game = self._game
        preferences = self._adviser.preferences(game.observe(self._seat)[None], game.action_mask()[None])[0]
        ranked = sorted(game.legal_actions(), key=lambda action: (self.rank(action), -preferences[action]))
        if self.certain or len(ranked) == 1:  # a seat that can lose for certain has one other move at most
            return ranked[0]
        distinct: dict[object, int] = {}
        for action in ranked:
            distinct.setdefault(equivalence_key(self._view, action), action)
        moves = list(distinct.values())
        worlds = _VALUED_WORLDS if self._has_values else self._affordable(_FOR_SCREENING / len(moves), self._guide)
        rng = np.random.default_rng([self._seed, _SCREENING])
        screened = self._outcomes(moves, worlds, rng, self._guide, horizon=0).mean(axis=1)
        usual, challenger = moves[0], moves[screened.argmax()]
        if screened.max() <= screened[0] + 2 * LEAST_LEAD:
            return usual
        return challenger if self._lead(challenger, usual, _FOR_A_CHALLENGE, _CHALLENGING).is_clear else usual

    def cost_of(self, action: int, budget: float) -> Lead:
        """The lead of the best move over this one, from playouts of at most `budget` turns."""
        return self._lead(self.best, action, budget, _COSTING)

    def is_as_good_as_the_best(self, action: int) -> bool:
        ends_alike = action in self.certain and self.certain[action] == self.certain.get(self.best)
        return ends_alike or equivalence_key(self._view, action) == equivalence_key(self._view, self.best)

    def chances(self, moves: list[int], worlds: int | None = None) -> list[float]:
        """The seat's chance to win after each of these moves."""
        count = worlds or self._affordable(_FOR_A_CHANCE, self._guide)
        rng = np.random.default_rng([self._seed, _ESTIMATING])
        estimates = self._outcomes(moves, count, rng, self._guide).mean(axis=1).clip(max=HIGHEST_ESTIMATE)
        return [self.certain.get(move, float(estimate)) for move, estimate in zip(moves, estimates, strict=True)]

    def _lead(self, action: int, other: int, budget: float, stream: int) -> Lead:
        """Where the bot stands in for the adviser, neither knows the rules well, so a clear lead needs both."""
        lead = self._lead_under(self._guide, [action, other], budget, stream)
        if lead.is_clear and self._is_bot_guided:
            second = self._lead_under(self._adviser, [action, other], budget, stream)
            return lead if second.mean > second.error else second
        return lead

    def _lead_under(self, guide: Policy, moves: list[int], budget: float, stream: int) -> Lead:
        """It doubles the worlds until the lead is known well enough, or the budget is spent."""
        rng = np.random.default_rng([self._seed, stream])
        most = self._affordable(budget / 2, guide)
        leads = np.zeros(0)
        while True:
            more = min(max(len(leads), 2 * _FEWEST_WORLDS), most - len(leads))
            leads = np.concatenate([leads, np.subtract(*self._outcomes(moves, more, rng, guide))])
            lead = Lead(float(leads.mean()), float(leads.std() / len(leads) ** 0.5))
            is_known = lead.mean > LEAST_LEAD + 2 * CERTAINTY * lead.error or lead.mean + lead.error < LEAST_LEAD
            if is_known or len(leads) == most:
                return lead

    def _affordable(self, budget: float, guide: Policy) -> int:
        """The worlds in which one move can be played out."""
        turns = turns_to_go(self._game.rules, self._view)
        if self._has_values:
            turns = min(turns, 3 * self._game.rules.num_players)
        cost = turns / _BOT_SPEED if isinstance(guide, HeuristicBot) else turns
        return int(np.clip(budget / cost, _FEWEST_WORLDS, _MOST_WORLDS))

    def _outcomes(
        self, moves: list[int], count: int, rng: np.random.Generator, guide: Policy, horizon: int = HORIZON
    ) -> Array:
        """(moves, count): the seat's chance after each move, in the same worlds."""
        outcomes, at_once = np.empty((len(moves), count)), _AT_ONCE // len(moves)
        for first in range(0, count, at_once):
            part = outcomes[:, first : first + at_once]
            worlds = self._knowledge.worlds(rng.integers(2**63, size=part.shape[1]))
            roots, first_moves = worlds[np.arange(part.size) % len(worlds)], np.repeat(moves, len(worlds))
            judged_after = horizon if self._has_values else None
            with one_blas_thread():
                played = simulate(roots, self._seat, first_moves, guide, rng, judged_after)
            part[:] = played[:, 0].reshape(part.shape)
        for row, move in enumerate(moves):
            if move in self.certain:
                outcomes[row] = self.certain[move]
        return outcomes
