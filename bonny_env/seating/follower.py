"""A policy that follows a `Game` which somebody else moves, such as a replay or another framework."""

import numpy as np

from bonny_env import history
from bonny_env.game import Game
from bonny_env.policy import AnyPolicy
from bonny_env.rules import Rules
from bonny_env.seating.memory import MemoryInputs
from bonny_env.seating.player import Player
from bonny_env.support.arrays import Array


class Follower:
    """In one game. A policy with memory needs that game's history, and must be asked at each choice of its seat."""

    def __init__(self, policy: AnyPolicy, rules: Rules) -> None:
        self.player = Player(policy, rules)
        #: For each seat that has been asked: its state, and how many events it has been told.
        self._memories: dict[int, tuple[Array, int]] = {}

    def choose(self, game: Game, rng: np.random.Generator) -> int:
        """Its move for the seat to act."""
        seat, legal = game.to_act, game.legal_actions()
        if seat is None:
            raise ValueError("nobody is to act in this position: the game is over, or waits for chance")
        if len(legal) == 1:
            return legal[0]
        if not self.player.remembers:
            return int(self.player.ask(game.to_positions(), rng)[0])
        state, told = self._memories.get(seat) or (self.player.new_states(1), 0)
        news = game.history(seat, since=told)
        events = history.as_numbers(news, seat, game.rules, max(len(news), 1))[None]
        actions, state = self.player.ask_from(MemoryInputs(state, events), game.to_positions(), rng)
        self._memories[seat] = state, told + len(news)
        return int(actions[0])

    def catch_up(self, game: Game, rng: np.random.Generator) -> None:
        """Take a policy with memory through the earlier choices of the seat to act, whatever it would have played."""
        if not self.player.remembers:
            return
        self._memories.clear()
        start, options = game.start, {"explicit_chance": True, "record": True}
        again = Game(game.rules, 0, **options) if start is None else Game.from_dict(start, **options)
        for event in game.events():
            assert event.id is not None
            if again.to_act == game.to_act:
                self.choose(again, rng)
            (again.step if event.kind == "action" else again.apply_chance)(event.id)
