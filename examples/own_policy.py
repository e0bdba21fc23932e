"""A policy of one's own, in both forms. From this folder: bonny arena own_policy:Careful greedy"""

import numpy as np

import bonny_agents
from bonny_env import actions, observation
from bonny_env.components import Face


def never_reroll(seen, mask):
    """A plain function gets one observation and one mask."""
    return next(action for action in (actions.SKULLS, actions.STOP, actions.ROLL, mask.argmax()) if mask[action])


class Careful:
    """A `Policy` gets whole batches, which is far quicker. This one plays like `heuristic`, but stops at two skulls."""

    def __init__(self, rules):
        self.usual = bonny_agents.load("heuristic", rules)

    def act(self, seen, masks, rng):
        skulls = 4 * observation.fields(seen)["showing"][:, Face.SKULL]
        return np.where(masks[:, actions.STOP] & (skulls == 2), actions.STOP, self.usual.act(seen, masks, rng))


if __name__ == "__main__":
    print(bonny_agents.tournament([never_reroll, Careful, "heuristic"], games=6000))
