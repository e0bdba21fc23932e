"""An env's settings are fixed when it is made. Every other way to give one is obeyed or refused here."""

from collections.abc import Mapping
from typing import Any, ClassVar

from bonny_env.rules import FIELD_NAMES
from bonny_env.support import Check, checks

#: The rules, and the keywords of all envs.
SETTINGS = frozenset(
    (
        *FIELD_NAMES,
        *("rules", "players", "num_games", "num_envs", "seed", "threads", "copy", "draw_rules"),
        *("observation", "history", "rule_features", "initial_state", "luck", "render_mode", "record"),
        *("opponents", "opponent_share", "opponent_weights", "seat", "coalition", "series", "shaping", "gamma"),
        *("skip_forced", "illegal_action", "autoreset", "autoreset_mode", "max_episode_steps", "max_cycles"),
    )
)
#: Attributes that follow from the settings. A user's subclass may replace them, since it may change what they describe.
_DESCRIPTIONS = frozenset(
    (
        *("observation_space", "single_observation_space", "observation_spaces", "state_space", "observation_mode"),
        *("action_space", "single_action_space", "action_spaces", "possible_agents"),
        *("id", "version", "num_actions", "observation_shape"),
    )
)
_GUARDED = SETTINGS | _DESCRIPTIONS
#: A user's subclass may have its own use for any other name, such as `history`.
_GUARDED_IN_SUBCLASS = frozenset(("rules", "num_games", "num_envs"))


class FixedSettings:
    """A base of every env. Once it is made, an assignment that would have no effect raises `AttributeError`."""

    #: The settings that an assignment does change, each with its check.
    _assignable: ClassVar[Mapping[str, Check]] = {}
    #: A constructor sets this last.
    _is_made = False

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, self._checked_assignment(name, value) if name in _GUARDED else value)

    def _checked_assignment(self, name: str, value: object) -> object:
        if name in self._assignable:
            return self._assignable[name](name, value)
        is_subclass = not type(self).__module__.startswith("bonny_env.")
        if self._is_made and name in (_GUARDED_IN_SUBCLASS if is_subclass else _GUARDED):
            raise AttributeError(f"{name} cannot be assigned: {self._remedy(name)}")
        return value

    def _start_in(self, options: Mapping[str, object] | None) -> Any:
        """The position in the options of a `reset`, or None. Options that mean nothing to Bonny pass."""
        for key in options or ():
            if (name := checks.spelled(key)) in SETTINGS:
                raise ValueError(f"{key} is no option of reset: {self._remedy(str(name))}")
        return checks.entry(options, "position")

    def _remedy(self, name: str) -> str:
        if name in ("opponents", "opponent_weights") and hasattr(self, "set_opponents"):
            return "call set_opponents(opponents, weights)"
        if name in self._assignable:
            return f"assign it to the env's {name}"
        return "give it as seed=" if name == "seed" else "it is fixed when the env is made, so make a new env"
