"""Importing this registers the game "bonny" with OpenSpiel, as in `pyspiel.load_game("bonny(players=3)")`.

It needs the [openspiel] extra. The other parameters are the fields of `Rules`, with `first_player=-1` for the roll-off,
`deck_coin` and so on for the deck, and `sides_red_skull` and so on for the dice.

The information state's string has perfect recall. Its tensor has the observation, the player's seat, and the last
`window` events as flags. The default window is 32 events, or about three turns.

To keep `max_game_length` true, a set-up of more than 1,200 chance events raises an error. Play gets there with a chance
below 1e-15, whatever the dice.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bonny_env import history, observation
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.openspiel_players import BonnyBot, BonnySpielPolicy, OpenSpielPolicy
from bonny_env.components import FIRST_CARD_OUTCOME, MAX_PLAYERS, NUM_OUTCOMES, Card, Colour, Face
from bonny_env.game import Game
from bonny_env.knowledge import complete_history
from bonny_env.rules import Rules
from bonny_env.support import Floats, Json, checks, needs_extra

with needs_extra("openspiel"):
    import pyspiel

__all__ = ["BonnyBot", "BonnyGame", "BonnySpielPolicy", "BonnyState", "OpenSpielPolicy"]

#: More than the actions, and than the chance events, of any one turn.
_LONGEST_TURN = 32
#: Ties can prolong the roll-off without end, and OpenSpiel needs a bound. So a set-up of more chance events raises an
#: error. Play gets there with a chance below 1e-15, whatever the dice.
_LONGEST_SET_UP = 1200
#: A walk of the whole tree follows the ties at once. It is told why it must fail, before Python's stack overflows.
_DEEPEST_WALK = 400
_ONE_HOT = np.eye(MAX_PLAYERS, dtype=np.float32)
_TERMINAL, _CHANCE = pyspiel.PlayerId.TERMINAL, pyspiel.PlayerId.CHANCE


_DEFAULTS: dict[str, Any] = Rules().to_dict() | {"first_player": -1, "window": 32}
_DEFAULTS |= {f"deck_{card}": count for card, count in _DEFAULTS.pop("deck").items()}
_DEFAULTS |= {
    f"sides_{colour}_{face.word}": die[face] for colour, die in _DEFAULTS.pop("sides").items() for face in Face
}
_DEFAULTS["players"] = _DEFAULTS.pop("num_players")
_TYPE = pyspiel.GameType(
    short_name="bonny",
    long_name="Anne Bonny's Malediction",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class BonnyGame(pyspiel.Game):  # type: ignore[misc]
    """This is the class of the game that `pyspiel.load_game` returns. It has explicit chance nodes."""

    def __init__(self, params: Json | None = None) -> None:
        rules = _rules(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_OUTCOMES,
            num_players=rules.num_players,
            min_utility=-1 / (rules.num_players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_LONGEST_SET_UP + _LONGEST_TURN * rules.max_turns,  # it bounds the chance events too
        )
        super().__init__(_TYPE, info, params or {})

    @functools.cached_property
    def rules(self) -> Rules:
        """These are the `Rules` that its parameters give."""
        return _rules(self.get_parameters())

    @functools.cached_property
    def window(self) -> int:
        return int((_DEFAULTS | self.get_parameters())["window"])

    @functools.cached_property
    def _first_game(self) -> Game:
        return Game(self.rules, 0, explicit_chance=True, record=True)

    def new_initial_state(self) -> BonnyState:
        return BonnyState(self)

    def make_py_observer(
        self, iig_obs_type: pyspiel.IIGObservationType | None = None, params: Json | None = None
    ) -> _Observer | None:
        """Internal: none for a kind that it does not have: an observer sees the public facts and one player's hand."""
        if params:
            raise ValueError(f"bonny's observers take no parameters, not {params}")
        if iig_obs_type is not None and not (
            iig_obs_type.public_info and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        ):
            return None
        return _Observer(self.window if iig_obs_type is not None and iig_obs_type.perfect_recall else None)


class BonnyState(pyspiel.State):  # type: ignore[misc]
    """This is an OpenSpiel state. Its attribute `game` is the `Game` behind it."""

    def __init__(self, spiel_game: BonnyGame) -> None:
        super().__init__(spiel_game)
        self.game = spiel_game._first_game.clone()

    @property
    def _window(self) -> int:
        return int(self.get_game().window)

    def current_player(self) -> Any:
        game = self.game
        seat = game.to_act
        return seat if seat is not None else _TERMINAL if game.is_over else _CHANCE

    # OpenSpiel's own methods of these four names would come back here several times for each call.

    def is_chance_node(self) -> bool:
        return self.game.is_chance

    def legal_actions(self, player: int | None = None) -> list[int]:
        if player is not None:
            return list(super().legal_actions(player))
        game = self.game
        return game.legal_actions() or game.possible_outcomes()

    def observation_tensor(self, player: int | None = None) -> list[float]:
        seat = self.game.to_act if player is None else player
        if seat is None or seat not in range(self.game.rules.num_players):  # for OpenSpiel's own error
            return list(super().observation_tensor(self.current_player() if player is None else player))
        return self.game.observe(seat).tolist()  # type: ignore[no-any-return]

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        seat = self.game.to_act if player is None else player
        if seat is None or seat not in range(self.game.rules.num_players):
            return list(super().information_state_tensor(self.current_player() if player is None else player))
        return np.concatenate(_information_state(self.game, seat, self._window)).tolist()  # type: ignore[no-any-return]

    def is_terminal(self) -> bool:
        return self.game.is_over

    def returns(self) -> list[float]:
        return self.game.rewards

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.game.chance_outcomes()

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> BonnyState:
        """Return a state with another whole history, which this player cannot tell from the real one.

        That history is always a possible one, but its distribution only approximates the posterior.
        """
        rng = np.random.default_rng(int(probability_sampler() * 2**53))
        state: BonnyState = self.get_game().new_initial_state()
        for action in complete_history(self.game.history(player_id), self.game.rules, rng):
            state.apply_action(action)
        return state

    def child(self, action: int) -> BonnyState:
        self._refuse_endless_ties(_DEEPEST_WALK)
        state: BonnyState = super().child(action)
        return state

    def _refuse_endless_ties(self, limit: int) -> None:
        if self.game.is_rolling_off and self.move_number() >= limit:
            raise ValueError(
                "the roll-off keeps ending in ties, so this game's tree has no end: "
                "load it with first_player=0, and for a tabular method with a small max_turns and no cards"
            )

    def _legal_actions(self, player: int) -> list[int]:
        return self.game.legal_actions()

    def _apply_action(self, action: int) -> None:
        game = self.game
        if game.to_act is not None:
            game.step(action)
            return
        if game.is_rolling_off:
            self._refuse_endless_ties(_LONGEST_SET_UP)
        game.apply_chance(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self.game.describe(action)
        return (
            f"{Face(action).word} face"
            if action < FIRST_CARD_OUTCOME
            else f"{Card(action - FIRST_CARD_OUTCOME).word} card"
        )

    def __str__(self) -> str:
        return str(self.game)


class _Observer:
    """The observation, or with a `window` the information state.

    That one's string has every event's id, with "?" for each card unseen, and so has perfect recall. Its
    tensor has the player's seat, its observation and the last `window` events.
    """

    def __init__(self, window: int | None) -> None:
        self._window = window
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation.SIZE,)}
        if window is not None:
            shapes |= {"player": (MAX_PLAYERS,), "history": (window, history.EVENT_SIZE)}
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        parts = np.split(self.tensor, ends[:-1])
        self.dict = {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def set_from(self, state: BonnyState, player: int) -> None:
        if self._window is None:
            self.tensor[:] = state.game.observe(player)
        else:
            np.concatenate(_information_state(state.game, player, self._window), out=self.tensor)

    def string_from(self, state: BonnyState, player: int) -> str:
        if self._window is None:
            return state.game.to_text(player)
        seen = (
            "?" if each.id is None else f"{'a' * (each.kind == 'action')}{each.id}"
            for each in state.game.history(player)
        )
        return " ".join([f"p{player}", *seen])


def _information_state(game: Game, player: int, window: int) -> list[Floats]:
    """The parts of its tensor, in order."""
    events = game.events(since=-window) if window else []
    seats = game.rules.num_players
    padding = np.zeros((window - len(events)) * history.EVENT_SIZE, np.float32)
    flags = [history.flags_of(event, player, seats) for event in events]
    return [game.observe(player), _ONE_HOT[player], padding, *flags]


def _rules(params: Json) -> Rules:
    fields = _DEFAULTS | params
    checks.whole_number("window", fields.pop("window"), 0, history.MAX_HISTORY)
    fields["deck"] = {card.word: fields.pop(f"deck_{card.word}") for card in Card}
    fields["sides"] = {
        colour.word: [fields.pop(f"sides_{colour.word}_{face.word}") for face in Face] for colour in Colour
    }
    fields["num_players"] = fields.pop("players")
    fields["first_player"] = None if fields["first_player"] == -1 else fields["first_player"]
    return Rules.from_dict(fields)


pyspiel.register_game(_TYPE, BonnyGame)
