"""The strangers that `storage.shipped` lists."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from bonny_agents.kernels import aims, rival_counts
from bonny_agents.policies.bots import BiasedHeuristic
from bonny_agents.storage.shipped import STRANGERS, unambiguous
from bonny_env import Rules
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_inputs, resolve
from bonny_env.seating import CompiledPolicy, compiled_form_of
from bonny_env.support import Events, Floats, Ints, Mask


def stranger(name: str, rules: Rules) -> BuiltInPolicy:
    habit = STRANGERS[name]
    if habit.bust is not None:
        return BiasedHeuristic(rules, name, habit.bust)
    return (Stranger if aims.Aim[habit.aim.upper()] < aims.FIRST_WITH_MEMORY else RememberingStranger)(rules, name)


class _Aiming(BuiltInPolicy):
    """Plays as its base does, but aims its bombs by its habit."""

    def __init__(self, rules: Rules, name: str) -> None:
        self.name = self._shipped_name = DefaultName(name)
        self._habit = STRANGERS[name]
        self._play_under(rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, thread_safe=True, settings={"bot": self._shipped_name})

    def _play_under(self, rules: Rules) -> None:
        """A shipped network has a file for each size of table."""
        self.rules = rules
        self._base: Any = resolve(unambiguous(self._habit.base), rules)
        self._settings = np.array([(aims.Aim[self._habit.aim.upper()], rules.num_players, 0, 0)], aims.SETTINGS)

    def rules_key(self, rules: Rules) -> Hashable:
        return self._base.rules_key(rules)  # type: ignore[no-any-return]

    def _play(self, state: Floats, floats: Floats, masks: Mask, rng: np.random.Generator) -> Ints:
        chosen: Ints = self._base.act(floats, masks, rng)
        aims.aim_bombs(self._settings, rival_counts.named(state), floats, masks, chosen)
        return chosen

    def compiled_form(self, with_rule_features: bool) -> CompiledPolicy | None:
        if (base := compiled_form_of(self._base)) is None:
            return None
        settings = self._settings.copy()
        settings["base"], settings["base_settings"] = base.address, base.settings.ctypes.data
        return base._replace(address=aims.stranger_chooser(), settings=settings, owned=base)


class Stranger(_Aiming):
    """One whose habit needs no memory."""

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        return self._play(rival_counts.initial_state(0), *as_inputs(observation, action_mask), rng)

    compiled_method = staticmethod(act)


class RememberingStranger(_Aiming):
    """One whose habit depends on who has bombed whom."""

    initial_state = staticmethod(rival_counts.initial_state)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        floats, masks = as_inputs(observation, action_mask)
        state = rival_counts.updated(state, floats, events, self.rules.num_players)
        return self._play(state, floats, masks, rng), state

    compiled_method = staticmethod(act_from)

    def compiled_form(self, with_rule_features: bool) -> CompiledPolicy | None:
        return super().compiled_form(with_rule_features) if self.initial_state is rival_counts.initial_state else None
