"""A person at a table with policies, in the terminal or the browser."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents import RulesMismatchWarning, advice, load
from bonny_env import Event, Game, Policy, Rules
from bonny_env.policy import name_of
from bonny_env.replay import Replay
from bonny_env.support import checks

#: The person's seat.
PERSON = 0


class Sitting:
    def __init__(self, rules: Rules, opponents: Sequence[Policy], seed: int | None = None) -> None:
        self.game = Game(rules, seed, record=True)
        self.names = ["you", *map(name_of, opponents)]
        #: Actions so far, by anybody.
        self.moves = 0
        self._opponents = opponents
        self._rng = np.random.default_rng([checks.seed_or_fresh(seed), 1])

    def play(self, action: int | None) -> Iterator[list[Event]]:
        """The person's action, if any, and the opponents' until it is the person's move again.

        After each action it gives that action's events, as the person saw them.
        """
        game = self.game
        while action is not None or game.to_act not in (PERSON, None):
            known = len(game.events())
            game.step(
                advice.choose(self._opponents[(game.to_act or 0) - 1], game, self._rng) if action is None else action
            )
            self.moves, action = self.moves + 1, None
            yield [event.seen_by(PERSON) for event in game.events()[known:]]

    def hint(self, adviser: Policy) -> tuple[int, float | None]:
        """The adviser's move for the person, and the person's chance to win if it knows that."""
        chances = advice.win_chances(adviser, self.game)
        return advice.choose(adviser, self.game, np.random.default_rng(0)), chances[PERSON] if chances else None

    def replay(self) -> Replay:
        return Replay.of(self.game, self.names)


def champion(rules: Rules) -> Policy:
    """The champion as an adviser. It warns of other rules only where somebody has named it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RulesMismatchWarning)
        return load("champion", rules)
