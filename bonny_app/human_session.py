"""A person at a table with policies, in the terminal or the browser."""

from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents.analysis import Analysis
from bonny_agents.policies.drawn.policy import DrawnStranger
from bonny_agents.storage.shipped import digest_beside_name
from bonny_app import viewing
from bonny_env import Game, Replay, Rules
from bonny_env.components import seat_name
from bonny_env.policy import AnyPolicy, name_of
from bonny_env.render import teaching
from bonny_env.seating import Follower
from bonny_env.support import checks

#: The person's seat.
PERSON = 0


class HumanSession:
    def __init__(self, rules: Rules, opponents: Sequence[AnyPolicy], seed: int | None = None) -> None:
        seed = checks.seed_or_fresh(seed)
        self.game = Game(rules, seed, record=True)
        self.names = ["you", *map(name_of, opponents)]
        #: Actions so far, by anybody.
        self.moves = 0
        #: All that has happened, as the person saw it.
        self.log = viewing.told(None, self.game.events(), self.game, PERSON)
        self._rng = np.random.default_rng([seed, 1])
        self._opponents = [Follower(each, rules) for each in opponents]

    def play(self, action: int | None) -> Iterator[list[str]]:
        """The person's action, if any, and the opponents' until it is the person's move again.

        After each action it gives that action's lines of the log.
        """
        game = self.game
        while action is not None or game.to_act not in (PERSON, None):
            if action is None:
                action = self._opponents[(game.to_act or 0) - 1].choose(game, self._rng)
            known, before = len(game.events()), Game.from_positions(game.to_positions())
            game.step(action)
            self.moves, action = self.moves + 1, None
            lines = viewing.told(before, game.events(since=known), game, PERSON)
            lines += [f"{seat_name(seat)} was a stranger. {habit}" for seat, habit in self.revealed().items()]
            self.log += lines
            yield lines

    def revealed(self) -> dict[int, str]:
        """Once the game is over, the habits of its drawn strangers by seat."""
        return {
            seat: each.player.policy.describe(state)[0]
            for seat, each in enumerate(self._opponents if self.game.is_over else (), 1)
            if isinstance(each.player.policy, DrawnStranger) and (state := each.state_of(seat)) is not None
        }

    def offers(self) -> dict[int, str]:
        """What each of the person's legal moves costs or pays."""
        view = self.game.view(PERSON)
        effects = {action: teaching.effect(view, action, self.game.rules) for action in self.game.legal_actions()}
        losing = Analysis(self.game).certain if view["active"] != PERSON else ()  # only an answer can lose for certain
        for action in losing:
            if not effects[action].endswith("the game"):
                effects[action] += f"; {seat_name(view['active'])} can then win the game for certain"
        return effects

    def replay(self) -> Replay:
        players = [each.player for each in self._opponents]
        rates = [None, *(player.invalid_rate for player in players)]
        digests = [None, *(digest_beside_name(player.info) for player in players)]
        return Replay.of(self.game, self.names, invalid_rates=rates, digests=digests)
