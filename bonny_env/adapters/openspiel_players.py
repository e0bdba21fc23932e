"""Bonny's policies as OpenSpiel's bots and policies, and the other way round."""

from typing import Any

import numpy as np

from bonny_env import history
from bonny_env.knowledge import complete_history
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, PolicyLike, Population, StochasticPolicy, resolve
from bonny_env.rules import Rules
from bonny_env.seating.player import Follower
from bonny_env.support import Array, Events, Floats, Ints, Mask, checks, needs_extra

with needs_extra("openspiel"):
    import pyspiel
    from open_spiel.python.policy import Policy as SpielPolicy
    from open_spiel.python.rl_agent import AbstractAgent


class BonnyBot(pyspiel.Bot):  # type: ignore[misc]
    """Plays any Bonny policy as an OpenSpiel bot, for any player of this game."""

    def __init__(self, game: pyspiel.Game, policy: PolicyLike, seed: int | None = None) -> None:
        super().__init__()
        self._policy, self._rules = resolve(policy, game.rules), game.rules
        self._rng = np.random.default_rng(checks.seed_or_fresh(seed))
        self.restart()

    def restart(self) -> None:
        self._follower = Follower(self._policy, self._rules)
        #: The history up to and including its last move.
        self._followed: list[int] | None = None

    def restart_at(self, state: pyspiel.State) -> None:
        self.restart()

    def step(self, state: Any) -> int:
        past = state.history()
        if self._followed is None or past[: len(self._followed)] != self._followed:
            self._follower.catch_up(state.game, self._rng)
        action = self._follower.choose(state.game, self._rng)
        self._followed = [*past, action]
        return action


class BonnySpielPolicy(SpielPolicy):  # type: ignore[misc]
    """Presents any Bonny policy as an OpenSpiel policy.

    One without `probabilities` puts all on one move, with a generator that the information state seeds.
    """

    def __init__(self, game: pyspiel.Game, policy: PolicyLike) -> None:
        super().__init__(game, list(range(game.num_players())))
        loaded = resolve(policy, game.rules)
        if isinstance(loaded, Population):
            raise ValueError("an OpenSpiel policy cannot keep a mixture's member for a whole game: use BonnyBot")
        self._follower = Follower(loaded, game.rules)

    def action_probabilities(self, state: pyspiel.State, player_id: int | None = None) -> dict[int, float]:
        game, player = state.game, self._follower.player
        if game.to_act is None or player_id not in (None, game.to_act):
            return {}
        if isinstance(player.policy, StochasticPolicy) and not player.remembers:
            chances = player.probabilities(game.to_positions())[0]
            return {action: float(chances[action]) for action in game.legal_actions()}
        rng = np.random.default_rng(list(state.information_state_string().encode()))
        self._follower.catch_up(game, rng)
        chosen = self._follower.choose(game, rng)
        return {action: float(action == chosen) for action in game.legal_actions()}


class OpenSpielPolicy(BuiltInPolicy):
    """Presents an OpenSpiel policy or bot as a `MemoryPolicy`, for games that begin at the deal.

    For each choice it gets a state that is made anew from its seat's history, with the unseen cards dealt at random, so
    it sees no hidden card. A bot is only asked to `step`, and is not informed of moves. `pyspiel.MCTSBot` and
    `pyspiel.ISMCTSBot` are refused, since they crash the process on any game that is written in Python.

    Args:
        game: It plays under the rules of this OpenSpiel game.
        player: This is a policy, a bot, or a list with one for each player.
        name: It appears in reports.
    """

    def __init__(self, game: pyspiel.Game, player: Any, name: str | None = None) -> None:
        self._game, self.rules = game, game.rules
        self._players = list(player) if isinstance(player, list | tuple) else [player] * game.num_players()
        can_play = all(hasattr(each, "action_probabilities") or hasattr(each, "step") for each in self._players)
        if len(self._players) != game.num_players() or not can_play:
            raise ValueError(f"give an OpenSpiel policy or bot, or one for each of the {game.num_players()} players")
        if any(isinstance(each, AbstractAgent) for each in self._players):
            raise ValueError(
                "an rl_agent takes time steps, and no states: wrap it in rl_agent_policy.JointRLAgentPolicy"
            )
        if any(isinstance(each, pyspiel.MCTSBot | pyspiel.ISMCTSBot) for each in self._players):
            raise ValueError(
                "OpenSpiel's C++ search bots crash on games that are written in Python: "
                "use those of open_spiel.python.algorithms.mcts or ismcts"
            )
        for seat, each in enumerate(self._players):  # a C++ bot that is asked for another seat crashes the process
            is_shared = type(each) is pyspiel.Bot and each in self._players[:seat]
            if is_shared or (isinstance(each, pyspiel.Bot) and getattr(each, "player_id", lambda s=seat: s)() != seat):
                raise ValueError(
                    "this bot plays for one player alone: give a list with a bot for each, from player 0 on"
                )
        self.name = name or DefaultName(type(self._players[0]).__name__)

    def _describe(self) -> PolicyInfo:
        """The states that it hands on are games under its own rules. A bot has random numbers of its own."""
        has_no_bot = all(hasattr(each, "action_probabilities") for each in self._players)
        return PolicyInfo(rules=self.rules, needs_own_rules=True, repeatable=has_no_bot)

    def initial_state(self, count: int) -> Array:
        """Internal: a seat's events so far."""
        return np.full(count, None, object)

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Array]:
        actions, state = np.empty(len(state), np.int64), state.copy()
        for row, news in enumerate(events):
            news = news[news[:, 0] >= 0]
            state[row] = news if state[row] is None else np.concatenate([state[row], news])
            actions[row] = self._choose(self._determinized(state[row], rng), rng)
        return actions, state

    def _determinized(self, events: Events, rng: np.random.Generator) -> pyspiel.State:
        state = self._game.new_initial_state()
        try:
            for action in complete_history(
                history.decode(events, _viewer(events, self.rules), self.rules), self.rules, rng
            ):
                state.apply_action(action)
        except (ValueError, IndexError) as error:
            raise ValueError(
                "OpenSpiel needs the whole history of a game under its own rules, from the deal"
            ) from error
        return state

    def _choose(self, state: pyspiel.State, rng: np.random.Generator) -> int:
        player = self._players[state.current_player()]
        if not hasattr(player, "action_probabilities"):
            return int(player.step(state))
        chances = player.action_probabilities(state)
        weights = np.array(list(chances.values()), float)
        return int(rng.choice(list(chances), p=weights / weights.sum()))


def _viewer(events: Events, rules: Rules) -> int:
    """Events count seats from the viewer, and the first is seat 0's, unless the game begins with a turn."""
    begins_with_turn = rules.first_player is not None and not rules.has_cards
    first = (rules.first_player or 0) if begins_with_turn else 0
    if (
        len(events)
        and not begins_with_turn
        and history.KINDS[events[0, 0]] != ("deal" if rules.has_cards else "roll_off")
    ):
        raise ValueError("the history begins in mid-game")
    return (first - (int(events[0, 1]) if len(events) else 0)) % rules.num_players
