"""Playouts: a guide plays many determinized games on."""

import numpy as np

from bonny_env import RuleRange, Rules, ValuePolicy
from bonny_env.engine import GameBatch, Positions
from bonny_env.odds.dice_values import pace
from bonny_env.policy import Policy, info_of
from bonny_env.seating import Pace, Seating
from bonny_env.support import Array, Json, available_cores

#: Whole games are so long that a second thread pays on this many each.
_MIN_ROWS = 32
#: Worlds in one call of compiled code, during which Ctrl-C must wait.
_AT_ONCE = 4096
#: With this many turns left for each seat and each coin of the target, even random play ends in time. Slower
#: dice need more.
_AMPLE_TURNS = 3


def can_judge(policy: object, rules: Rules, turn: int) -> bool:
    """Whether a policy has `values` that hold here."""
    info = info_of(policy)
    own = info.rule_range or RuleRange(info.rules or rules)
    return isinstance(policy, ValuePolicy) and values_hold(own, rules, turn)


def values_hold(learned: RuleRange | None, rules: Rules, turn: int) -> bool:
    """A network's values know neither other rules, nor that time may run out."""
    knows_rules = learned is None or rules in learned
    return (
        knows_rules and (rules.max_turns - turn) * pace(rules) >= _AMPLE_TURNS * rules.target_coins * rules.num_players
    )


def turns_to_go(rules: Rules, view: Json) -> float:
    """Roughly how long a game that is not over will last. With the printed dice, a good turn gains 1.5 coins."""
    rounds = 1 + (rules.target_coins - max(view["coins"])) / (1.5 * max(pace(rules), 0.01))
    return float(max(1, min(rounds * rules.num_players, rules.max_turns - view["turn"])))


def simulate(
    roots: Positions,
    viewer: int,
    moves: Array,
    guide: Policy,
    rng: np.random.Generator,
    judged_after: int | None = None,
    cut_off_share: float = 0.0,
) -> Array:
    """(worlds, seats): each seat's chance to win, counted from the viewer.

    Each of `roots` is played on its own seed. It begins with its move, unless that is `NO_ACTION`, and the guide
    then plays for every seat.

    Args:
        judged_after: after this many more choices of the viewer's, take the guide's `values` at its next.
        cut_off_share: what a game that runs out of turns counts as, for every seat.
    """
    if not len(roots):
        return np.zeros((0, roots.seats))
    rules = roots.rules
    worlds = GameBatch(rules, len(roots), 0, available_cores())
    worlds.start_from(worlds.every, roots)
    seating = Seating(worlds, [guide], Pace.FREE)
    seating.lineups[:], seating.actions[:], seating.min_rows = 0, moves, _MIN_ROWS
    is_judged = judged_after is not None  # then no game may get past a choice unseen
    for first in range(0, len(worlds), _AT_ONCE):
        seating.move(worlds.every[first : first + _AT_ONCE], ask_all=is_judged)

    chances = np.full((len(worlds), rules.num_players), np.nan)
    live, choices = worlds.every, np.zeros(len(worlds), int)
    while len(live := live[seating.asked[live] >= 0]):
        if judged_after is not None:
            choices[live] += worlds.games.to_act[live] == viewer
            judged, live = live[choices[live] > judged_after], live[choices[live] <= judged_after]
            if len(judged):
                chances[judged] = seating.players[0].values(worlds.games, judged)
        seating.ask_each(live, [rng])
        seating.move(live, ask_all=is_judged)

    winners = worlds.games.winner[:, None]
    in_order = (viewer + np.arange(rules.num_players)) % rules.num_players
    outcomes = np.where(winners < 0, cut_off_share, winners == in_order)
    return np.where(np.isnan(chances), outcomes, chances)
