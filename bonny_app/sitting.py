"""A person at a table with policies, in the terminal or the browser."""

from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents import advice
from bonny_app import viewing
from bonny_env import Game, Policy, Rules
from bonny_env.engine import Rows
from bonny_env.policy import AnyPolicy, name_of
from bonny_env.replay import Replay
from bonny_env.seating import CALLER, ONLY_ROW, Follower, Pace, Seating
from bonny_env.support import checks

#: The person's seat.
PERSON = 0


class Sitting:
    """The seating plays the game, and `game` follows it, to put it in words."""

    def __init__(self, rules: Rules, opponents: Sequence[AnyPolicy], seed: int | None = None) -> None:
        seed = checks.seed_or_fresh(seed)
        self.game = Game(rules, seed, record=True)
        self.names = ["you", *map(name_of, opponents)]
        #: Actions so far, by anybody.
        self.moves = 0
        #: All that has happened, as the person saw it.
        self.log = viewing.told(None, self.game.events(), self.game, PERSON)
        self._rngs = [np.random.default_rng([seed, 1])] * len(opponents)
        self._seating = Seating(Rows(rules, 1, 0, 1), opponents, Pace.ACTION)
        self._seating.games.deal(ONLY_ROW, np.array([seed], np.uint64))
        self._seating.seat(ONLY_ROW, np.array([CALLER, *range(len(opponents))]))

    def play(self, action: int | None) -> Iterator[list[str]]:
        """The person's action, if any, and the opponents' until it is the person's move again.

        After each action it gives that action's lines of the log.
        """
        game, seating = self.game, self._seating
        while action is not None or game.to_act not in (PERSON, None):
            if action is None:
                seating.choose(ONLY_ROW, self._rngs)
                action = int(seating.actions[0])
            known, before = len(game.events()), Game.from_record(game.to_record(), game.rules)
            game.step(action)  # first, for it checks the person's action
            seating.actions[0] = action
            seating.move(ONLY_ROW)
            self.moves, action = self.moves + 1, None
            lines = viewing.told(before, game.events(since=known), game, PERSON)
            self.log += lines
            yield lines

    def hint(self, adviser: Policy) -> tuple[int, float | None]:
        """The adviser's move for the person, and the person's chance to win if it knows that.

        A move that wins at once comes before the adviser's.
        """
        if winning := advice.winning_moves(self.game):
            return winning[0], 1.0
        chances = advice.win_chances(adviser, self.game)
        action = Follower(adviser, self.game.rules).choose(self.game, np.random.default_rng(0))
        return action, chances[PERSON] if chances else None

    def replay(self) -> Replay:
        return Replay.of(self.game, self.names)
