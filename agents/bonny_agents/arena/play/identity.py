"""Tells whether a policy is the one that a journal or a run was begun with.

A shipped bot, a policy file, and a search or a mixture of those are known by their settings and weights. Any other
policy is asked about fixed *probe* positions. Its moves there identify it if they repeat exactly. One that plays at
random by itself, or is too slow for many probes, also needs a name that the user chose.
"""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bonny_agents.policies.bots import BiasedHeuristic, GreedyBot, HeuristicBot, RandomBot
from bonny_agents.policies.language.text_policy import TextPolicy
from bonny_agents.policies.mixture import MixturePolicy
from bonny_agents.policies.network import LogitPolicy
from bonny_agents.policies.optimal import OptimalPolicy
from bonny_agents.policies.search import Search
from bonny_agents.policies.strangers import RememberingStranger, Stranger
from bonny_agents.storage.strangers import STRANGERS
from bonny_env import Rules
from bonny_env.compiler.jit import running_time
from bonny_env.engine import GameBatch
from bonny_env.policy import AnyPolicy, has_chosen_name, name_of, rules_of
from bonny_env.seating import GAME_OVER, Pace, Seating
from bonny_env.support.arrays import Array

#: Probes come in rounds, until there are the most or the time is up. A language model gets one round.
ROUND, MOST_PROBES, PROBE_SECONDS = 24, 4096, 1.0
#: With this many that repeat, a policy needs no name.
ENOUGH_PROBES = 1000
#: A policy that plays at random has changed if so little agreement had less than this chance.
SIGNIFICANCE = 0.001
#: The probes are part of the journal's format.
_SEED, _MOVES_APART, _NO_ANSWER = 0x9B0BE, 3, 255


class IdentityError(ValueError):
    """A policy is not known to be the stored one."""


@dataclass(frozen=True)
class Identity:
    """A policy, as it is stored."""

    #: All that makes it play as it does, or for a policy that is probed what is known of that.
    settings: dict[str, Any]
    #: In hexadecimal, its move at each probe. Empty where the settings say all.
    moves: str = ""
    #: At how many probes it made the same move when it was asked again.
    repeated: int = 0

    @classmethod
    def of(cls, policy: AnyPolicy, rules: Rules) -> "Identity":
        if (settings := known_settings(policy, rules)) is not None:
            return cls(settings)
        is_text, moves, start = isinstance(policy, TextPolicy), bytearray(), running_time()
        for chosen in _probe(policy, rules):
            moves += chosen
            if is_text or len(moves) >= MOST_PROBES or running_time() - start > PROBE_SECONDS:
                break
        return cls(_visible_settings(policy), moves.hex(), _agreement(policy, rules, bytes(moves)))

    @classmethod
    def from_dict(cls, data: Any) -> "Identity":
        kinds = {"settings": dict, "moves": str, "repeated": int}
        if not isinstance(data, dict) or {key: type(value) for key, value in data.items()} != kinds:
            raise ValueError("a policy's identity is damaged")
        if len(data["moves"]) > 4 * MOST_PROBES or not 0 <= data["repeated"] <= len(bytes.fromhex(data["moves"])):
            raise ValueError("a policy's identity is damaged")
        return cls(**data)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def check(self, policy: AnyPolicy, rules: Rules, name: str) -> None:
        """Raise `IdentityError` unless it is known to be the policy that was stored under this name."""
        if self.moves and name_of(policy) != name:
            raise other_policy(policy, f"that was {name!r}")
        settings = _visible_settings(policy) if self.moves else known_settings(policy, rules) or {}
        if changed := [key for key in self.settings if settings.get(key) != self.settings[key]]:
            raise other_policy(policy, f"it differs in: {', '.join(changed)}")
        if self.moves and not (self._is_exact and self.repeated >= ENOUGH_PROBES) and not has_chosen_name(policy):
            raise unknown_policy(policy)
        if self.moves:
            self._check_moves(policy, rules)

    def _check_moves(self, policy: AnyPolicy, rules: Rules) -> None:
        from scipy.stats import fisher_exact  # which takes a second

        count, agreed = len(self.moves) // 2, _agreement(policy, rules, bytes.fromhex(self.moves))
        table = [[agreed, count - agreed], [self.repeated, count - self.repeated]]
        if agreed < count and (self._is_exact or fisher_exact(table, alternative="less").pvalue < SIGNIFICANCE):
            raise other_policy(policy, f"it makes another move in {count - agreed:,} of {count:,} test positions")

    @property
    def _is_exact(self) -> bool:
        """A language model, which alone has settings beside its moves, is never held to that."""
        return 2 * self.repeated == len(self.moves) and not self.settings


def known_settings(policy: AnyPolicy, rules: Rules) -> dict[str, Any] | None:
    """As JSON values. None for a policy that has code of the user's in it."""
    kind = type(policy)
    if not kind.__module__.startswith("bonny_agents.") or {"act", "act_from"} & vars(policy).keys():
        return None
    settings: dict[str, Any] = {"rules": (rules_of(policy) or rules).differences(rules)}
    if kind in (RandomBot, GreedyBot, HeuristicBot, OptimalPolicy):
        return settings | {"bot": vars(kind)["name"]}
    if kind in (BiasedHeuristic, Stranger, RememberingStranger) and name_of(policy) in STRANGERS:
        return settings | {"bot": name_of(policy)}
    if isinstance(policy, LogitPolicy) and policy.digest:
        return settings | {"weights": policy.digest, "temperature": policy.temperature}
    if isinstance(policy, Search) and (guide := known_settings(policy.guide, rules)):
        return settings | policy.budget | {"guide": guide}
    if isinstance(policy, MixturePolicy):
        members = [known_settings(member, rules) for member, _ in policy.members]
        chances = [round(chance, 12) for _, chance in policy.members]
        return settings | {"members": members, "chances": chances} if all(members) else None
    return None


def other_policy(policy: AnyPolicy, reason: str) -> IdentityError:
    return IdentityError(f"{name_of(policy)!r} is not the policy that this began with ({reason}). Go on with that one")


def unknown_policy(policy: AnyPolicy) -> IdentityError:
    name = name_of(policy)
    how = f"pass name={name!r} to TextPolicy" if isinstance(policy, TextPolicy) else f"set its name to {name!r}"
    return IdentityError(
        f"{name!r} is no name that you chose, and its moves cannot show that it is the policy that this began with. "
        f"If it is, {how}"
    )


def digest(value: object) -> str:
    """Of JSON values, however they were laid out."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _visible_settings(policy: AnyPolicy) -> dict[str, Any]:
    if not isinstance(policy, TextPolicy):
        return {}
    return {"retries": policy.retries, "events": policy.events, "prompt": digest(policy.own_prompt())}


def _agreement(policy: AnyPolicy, rules: Rules, moves: bytes) -> int:
    """At how many of the first probes it makes these moves."""
    now, probes = bytearray(), _probe(policy, rules)
    while len(now) < len(moves):
        now += next(probes)
    return sum(old == new for old, new in zip(moves, now, strict=False))


def _probe(policy: AnyPolicy, rules: Rules) -> Iterator[bytes]:
    """Its moves, round by round. `heuristic-v0` plays the games, so the positions do not depend on the answers."""
    batch, rng = GameBatch(rules, ROUND, _SEED, 1), np.random.default_rng(_SEED)
    seating, every = Seating(batch, [HeuristicBot(rules), policy], Pace.CHOICE), batch.every
    seating.start(every, 0)

    def play_on(rows: Array) -> None:
        seating.choose(rows, [rng])
        seating.move(rows)
        seating.start(np.flatnonzero(seating.asked == GAME_OVER), 0)

    for row, _ in itertools.product(every, range(_MOVES_APART)):  # so that they are at different stages
        play_on(every[row:])
    while True:
        for _ in range(_MOVES_APART):  # a game's first move may be forced
            play_on(np.flatnonzero(batch.games.choices()[1].sum(axis=1) < 2))
        moves = seating.ask(1, every, rng).astype(np.uint8)
        if isinstance(policy, TextPolicy):
            moves[policy.last_defaults] = _NO_ANSWER
        yield moves.tobytes()
        for _ in range(_MOVES_APART):
            play_on(every)
