"""A person at a table with policies, in the terminal or the browser."""

from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents.analysis import Analysis
from bonny_agents.policies.text import TextPolicy, invalid_rate_of
from bonny_app import viewing
from bonny_env import Game, Rules
from bonny_env.components import seat_name
from bonny_env.engine import GameBatch
from bonny_env.policy import AnyPolicy, name_of
from bonny_env.render import teaching
from bonny_env.replay import Replay
from bonny_env.seating import CALLER, Pace, Seating
from bonny_env.support import checks

#: The person's seat.
PERSON = 0
_ONLY_ROW = np.zeros(1, np.int64)


class HumanSession:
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
        #: For each opponent that is a `TextPolicy`, its default moves and all its choices.
        self._defaults = np.zeros((len(opponents), 2), int)
        self._seating = Seating(GameBatch(rules, 1, 0, 1), opponents, Pace.ACTION)
        self._seating.start(_ONLY_ROW, np.array([CALLER, *range(len(opponents))]), np.array([seed], np.uint64))

    def play(self, action: int | None) -> Iterator[list[str]]:
        """The person's action, if any, and the opponents' until it is the person's move again.

        After each action it gives that action's lines of the log.
        """
        game, seating = self.game, self._seating
        while action is not None or game.to_act not in (PERSON, None):
            if action is None:
                action = self._opponents_move()
            known, before = len(game.events()), Game.from_positions(game.to_positions())
            game.step(action)  # first, for it checks the person's action
            seating.actions[0] = action
            seating.move(_ONLY_ROW)
            self.moves, action = self.moves + 1, None
            lines = viewing.told(before, game.events(since=known), game, PERSON)
            self.log += lines
            yield lines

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
        rates = [
            invalid_rate_of(player.policy, defaults, choices)
            for player, (defaults, choices) in zip(self._seating.players, self._defaults.tolist(), strict=True)
        ]
        return Replay.of(self.game, self.names, invalid_rates=[None, *rates])

    def _opponents_move(self) -> int:
        seating, asked = self._seating, self._seating.asked[0]
        seating.choose(_ONLY_ROW, self._rngs)
        if asked >= 0 and isinstance(policy := seating.players[asked].policy, TextPolicy):
            self._defaults[asked] += (policy.last_defaults[0], 1)
        return int(seating.actions[0])
