"""A population of policies, from which one is drawn for each seat of each game."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bonny_agents.policies import mixture_text
from bonny_env import MemoryPolicy, PolicyError, Rules, history, observation as observations
from bonny_env.policy import (
    BuiltInPolicy,
    DefaultName,
    PolicyInfo,
    PolicyLike,
    Population,
    info_of,
    is_policy,
    members_of,
    name_of,
    refuse_other_rules,
    resolve,
)
from bonny_env.seating.memory import state_fault
from bonny_env.support import Array, Events, Ints, Mask, checks

MAX_MEMBERS = 1000
_NOT_DRAWN = -1


class Mixture(Population):
    """Describes a mixed strategy: each seat draws one of these policies for a whole game, or for a whole series.

    It goes wherever a policy's name goes, and like a name it is loaded for the rules of each use. Two seats draw
    independently, and nobody is told the result.

    A loaded mixture is a `MemoryPolicy`, since it remembers its draw. So it cannot be a search's guide, the target of
    `exact.exploitability`, or an OpenSpiel policy. `exact.win_rate` and `BonnyBot` take it. Drawn strangers that are
    members take their habits from the match's generator, and `Result.by_habit` does not count them.

    Args:
        members: These are weights by name or path, or a list of (policy, weight) with anything that `load` takes, other
            mixtures included. The chances are in proportion to the weights, and a member of weight 0 is left out. There
            can be 1,000 members. None can be a language model, whose invalid rate would be missing from the reports.
        name: It appears in reports. By default it lists the members and their chances.
    """

    def __init__(
        self, members: Mapping[Any, float] | Iterable[tuple[PolicyLike, float]], name: str | None = None
    ) -> None:
        pairs = members.items() if isinstance(members, Mapping) else members
        listed: list[Any] = list(pairs) if isinstance(pairs, Iterable) else [pairs]
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
            raise ValueError(f"a Mixture takes {{name: weight}} or [(policy, weight)], not {checks.shown(members)}")
        weighted = [
            (member, checks.number(f"the weight of {checks.shown(policy)}", weight, 0) * chance)
            for policy, weight in listed
            for member, chance in members_of(policy)
        ]
        total = sum(weight for _, weight in weighted)
        if not total or len(weighted) > MAX_MEMBERS:
            raise ValueError(f"a Mixture needs 1 to {MAX_MEMBERS:,} policies, and a weight above 0 among them")
        #: Internal: this pairs each policy with its chance to fill a seat. The chances are above 0, and sum to 1.
        self.members = self.given_members = tuple((policy, weight / total) for policy, weight in weighted if weight)
        self.name, self._weights = name, [weight for _, weight in weighted if weight]
        if any(is_policy(policy) and info_of(policy).has_default_move for policy, _ in self.members):
            raise ValueError("a Mixture cannot hold a language model, since no report could give its invalid rate")

    def by_name(self) -> dict[str, float] | None:
        """Internal: the weights, as a config has them. None unless every member is a name or a path."""
        if not all(isinstance(policy, str | os.PathLike) for policy, _ in self.members):
            return None
        return mixture_text.summed(zip((os.fspath(policy) for policy, _ in self.members), self._weights, strict=True))

    def __repr__(self) -> str:
        return f"Mixture({list(self.members)!r})"


class MixturePolicy(Population, BuiltInPolicy):
    """A `Mixture` that is loaded. It is a `MemoryPolicy`, whose state has the member and that member's own state."""

    info = property(BuiltInPolicy._fresh_info)

    def __init__(self, mixture: Mixture, rules: Rules) -> None:
        self.given_members = mixture.members
        self._play_under(rules)
        names = map(name_of, self._policies)
        self.name = mixture.name or DefaultName(mixture_text.as_text(zip(names, self._chances, strict=True)))

    def _describe(self) -> PolicyInfo:
        members = [info_of(policy) for policy in self._policies]
        settings = [info.settings_as_part for info in members]
        chances = [round(chance, 12) for chance in self._chances]
        return PolicyInfo(
            rules=self.rules,
            observation_form="compact" if any(self._reads_compact) else "float",
            repeatable=all(info.repeatable for info in members),
            thread_safe=all(info.thread_safe for info in members),
            settings={"members": settings, "chances": chances} if all(settings) else None,
            remembers_series=True,
            slow=any(info.slow for info in members),
        )

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self.members = Mixture([(resolve(policy, rules), chance) for policy, chance in self.given_members]).members
        self._policies, self._chances = zip(*self.members, strict=True)
        self._reads_compact = [info_of(policy).observation_form == "compact" for policy in self._policies]
        self._forgets = [not info_of(policy).remembers_series for policy in self._policies]
        for policy in self._policies:
            refuse_other_rules(policy, rules)

    def initial_state(self, count: int) -> Array:
        """The member is drawn at the seat's first choice, where there is a generator."""
        own = {
            str(index): np.asarray(policy.initial_state(count))
            for index, policy in enumerate(self._policies)
            if isinstance(policy, MemoryPolicy)
        }
        state = np.zeros(
            count, [("member", np.int32), *((key, each.dtype, each.shape[1:]) for key, each in own.items())]
        )
        for key, values in ({"member": _NOT_DRAWN} | own).items():
            state[key] = values
        return state

    def act_from(
        self, state: Array, observation: Array, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Array]:
        state, actions = state.copy(), np.empty(len(state), np.int64)
        members = state["member"]
        if (is_new := members == _NOT_DRAWN).any():
            members[is_new] = rng.choice(len(self._policies), is_new.sum(), p=self._chances)
        for index in np.unique(members).tolist():
            if not 0 <= index < len(self._policies):
                raise ValueError(f"the state names member {index}, and so is damaged or of another mixture")
            policy, rows, key = self._policies[index], np.flatnonzero(members == index), str(index)
            seen = observation[rows] if self._reads_compact[index] else observations.as_floats(observation[rows])
            if key in (state.dtype.names or ()):
                before, news = state[key][rows], events[rows]
                if self._forgets[index]:
                    _forget_earlier_games(policy, before, news)
                answer, after = policy.act_from(before, seen, action_mask[rows], news, rng)
                self._refuse(policy, state_fault(after, before.shape, before.dtype))
                state[key][rows] = after
            else:
                answer = policy.act(seen, action_mask[rows], rng)
            self._refuse(policy, _fault_in(np.asarray(answer), action_mask[rows]))
            actions[rows] = answer
        return actions, state

    def _refuse(self, member: object, fault: str | None) -> None:
        if fault:
            raise PolicyError(f"policy {name_of(member)!r}, in the mixture {self.name!r}, {fault}")


def _forget_earlier_games(policy: MemoryPolicy, state: Array, events: Events) -> None:
    """In place: where a game has ended, the state is a new one, and the events are those of the present game."""
    is_end = events[:, :, 0] == history.KINDS.index("end")
    if (has_ended := is_end.any(axis=1)).any():
        state[has_ended] = policy.initial_state(int(has_ended.sum()))
        events[np.logical_or.accumulate(is_end[:, ::-1], axis=1)[:, ::-1]] = -1


def _fault_in(actions: Array, masks: Mask) -> str | None:
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        return f"must give integers of shape ({len(masks)},), not {actions.dtype} of shape {actions.shape}"
    is_legal = (actions >= 0) & (actions < masks.shape[1])
    is_legal &= masks[np.arange(len(masks)), actions * is_legal].astype(bool)
    return None if is_legal.all() else f"played the illegal action {actions[is_legal.argmin()]}"
