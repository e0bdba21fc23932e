"""Importing this registers `bonny` with OpenSpiel: `pyspiel.load_game("bonny(players=3)")`.

The other parameters are the fields of `Rules`, with `first_player=-1` for the roll-off, and
`deck_coin` and so on for the deck.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bonny_env import observation
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.hindsight import complete_history
from bonny_env.components import FIRST_CARD_OUTCOME, MAX_PLAYERS, NUM_OUTCOMES, Card, Face
from bonny_env.game import Game
from bonny_env.rules import Rules
from bonny_env.support.extras import import_extra

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = import_extra("pyspiel", "openspiel")

__all__ = ["BonnyGame", "BonnyState"]

#: More than the actions, and than the chance events, of any one turn.
_LONGEST_TURN = 32


_DEFAULTS: dict[str, Any] = Rules().to_dict() | {"first_player": -1}
_DEFAULTS |= {f"deck_{card}": count for card, count in _DEFAULTS.pop("deck").items()}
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
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class BonnyGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = _rules(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_OUTCOMES,
            num_players=rules.num_players,
            min_utility=-1 / (rules.num_players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_LONGEST_TURN * (rules.max_turns + 32),  # with room for a long roll-off
        )
        super().__init__(_TYPE, info, params or {})

    @property
    def rules(self) -> Rules:
        return _rules(self.get_parameters())

    def new_initial_state(self) -> BonnyState:
        return BonnyState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
        if params:
            raise ValueError(f"bonny's observers take no parameters, not {params}")
        if iig_obs_type is not None and not (
            iig_obs_type.public_info and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        ):
            raise ValueError("bonny's observers show what one player sees: the public facts and its own hand")
        return _Observer(iig_obs_type is not None and iig_obs_type.perfect_recall)


class BonnyState(pyspiel.State):  # type: ignore[misc]
    """`game` is the `bonny_env.Game` behind it."""

    def __init__(self, spiel_game: BonnyGame) -> None:
        super().__init__(spiel_game)
        self.game = Game(spiel_game.rules, 0, explicit_chance=True, record=True)

    def current_player(self) -> Any:
        if self.game.to_act is not None:
            return self.game.to_act
        return pyspiel.PlayerId.TERMINAL if self.game.is_over else pyspiel.PlayerId.CHANCE

    def is_terminal(self) -> bool:
        return self.game.is_over

    def returns(self) -> list[float]:
        return self.game.rewards

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.game.chance_outcomes()

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> BonnyState:
        """A state with another history, which this player cannot tell from the real one."""
        rng = np.random.default_rng(int(probability_sampler() * 2**53))
        state: BonnyState = self.get_game().new_initial_state()
        for action in complete_history(self.game.history(player_id), self.game.rules, rng):
            state.apply_action(action)
        return state

    def _legal_actions(self, player: int) -> list[int]:
        return self.game.legal_actions()

    def _apply_action(self, action: int) -> None:
        (self.game.apply_chance if self.game.is_chance else self.game.step)(action)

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
    """With perfect recall, a string of every event's id, and "?" for each card unseen. Otherwise, the observation."""

    def __init__(self, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(observation.SIZE, np.float32)
        self.dict = {} if perfect_recall else {"observation": self.tensor}

    def set_from(self, state: BonnyState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.game.observe(player)

    def string_from(self, state: BonnyState, player: int) -> str:
        if not self._perfect_recall:
            return state.game.to_text(player)
        seen = (
            "?" if each.id is None else f"{'a' * (each.kind == 'action')}{each.id}"
            for each in state.game.history(player)
        )
        return " ".join([f"p{player}", *seen])


def _rules(params: dict[str, Any]) -> Rules:
    fields = _DEFAULTS | params
    fields["deck"] = {card.word: fields.pop(f"deck_{card.word}") for card in Card}
    fields["num_players"] = fields.pop("players")
    fields["first_player"] = None if fields["first_player"] == -1 else fields["first_player"]
    return Rules.from_dict(fields)


pyspiel.register_game(_TYPE, BonnyGame)
