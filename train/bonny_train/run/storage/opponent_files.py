"""The other policies in a run. Those that are files are copied into its folder, so that it can move."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bonny_agents import Mixture, PolicyFile, load
from bonny_agents.arena.lineups import rivals_in
from bonny_agents.arena.play.identity import Identity
from bonny_agents.policies.loading import from_file, is_file
from bonny_agents.storage.shipped import BOTS, full_name, unambiguous
from bonny_env import RuleRange
from bonny_env.policy import AnyPolicy, info_of, name_of
from bonny_env.support import as_path, distinct_labels
from bonny_train.run.settings.config_values import PAST, Named, names_in
from bonny_train.run.storage.folder import holds


class OpponentFiles(NamedTuple):
    #: Frozen policies that the learner meets. Its own past is not among them. A list has one for each other seat.
    opponents: list[Any]
    #: Those that it is measured against, by their labels.
    rivals: dict[str, AnyPolicy]
    #: Where the rules vary, the opponents as names or files, which an env loads for each of its rules.
    unloaded: list[Any] | None = None
    #: The names of all of them, whose files are to be copied.
    names: Sequence[str] = ()

    @classmethod
    def named(
        cls, opponents: Sequence[Named], rivals: Sequence[Named], rule_range: RuleRange, copies: Path | None
    ) -> "OpponentFiles":
        """A file's copy in that folder comes before the file."""
        rules = rule_range.rules
        frozen = [entry for entry in opponents if entry != PAST]

        source_of = functools.partial(copy_or_name, copies=copies)

        def load_member(name: str) -> AnyPolicy:
            if isinstance(source := source_of(name), str):
                return load(source, rules)  # type: ignore[no-any-return]
            stored = PolicyFile.load(source)
            return from_file(stored, rules, stored.origin.get("copy_of", name))  # type: ignore[no-any-return]

        loaded_rivals = [load(_as_policy(entry, load_member), rules) for entry in rivals]
        return cls(
            opponents=[load(_as_policy(entry, load_member), rules) for entry in frozen],
            rivals=dict(zip(distinct_labels(map(name_of, loaded_rivals)), loaded_rivals, strict=True)),
            unloaded=[_as_policy(entry, source_of) for entry in frozen] if rule_range.is_varied else None,
            names=names_in((*frozen, *rivals)),
        )

    @property
    def for_learner(self) -> list[Any]:
        return self.unloaded or self.opponents

    def identities(self) -> list[object]:
        """For `versions.json`: each opponent's name, and what tells it from another policy of that name."""
        seated = (info_of(policy) for each in self.opponents for policy in rivals_in(each))
        return [[info.name, Identity.of(info).to_dict()] for info in seated]

    def refuse_other_opponents(self, identities: list[Any]) -> None:
        """A user's code is known by the name in the config. One of Bonny's policies must also have its digest."""
        for policy, identity in zip(self.opponents, identities, strict=False):
            if not isinstance(identity, list) or len(identity) != 2:
                raise ValueError("the run's versions.json is damaged where it lists the opponents")
            try:
                Identity.from_stored(*identity).check_content(info_of(policy))
            except ValueError as error:
                raise ValueError(f"opponents: {error}. Otherwise start a new run with --init") from None

    def keep_copies(self, copies: Path) -> None:
        for name in self.names:
            if is_file(unambiguous(name)) and not (copy := copy_of(name, copies)).exists():
                stored = PolicyFile.load(name)
                copies.mkdir(exist_ok=True)
                dataclasses.replace(stored, origin={"copy_of": name, "origin": stored.origin}).save(copy)


def known_name(name: str, known: Sequence[str], copies: Path) -> str:
    """A policy file that has moved goes by the name that the run knows it by."""
    if name == PAST or absolute_name(name) in known or not is_file(name):
        return name
    policy = PolicyFile.load(name)
    path = as_path(name).resolve()
    return next((each for each in known if Path(each) == path or holds(copy_of(each, copies), policy)), name)


def _as_policy(entry: Named, member: Callable[[str], Any]) -> Any:
    return member(entry) if isinstance(entry, str) else Mixture([(member(name), entry[name]) for name in entry])


def absolute_name(name: str) -> str:
    """A file's absolute path, or a network's name with its version. A path that is absolute already stays as it is."""
    if shipped := full_name(name):
        return name if shipped in BOTS else shipped
    is_relative_file = name != PAST and not Path(name).is_absolute() and is_file(name)
    return str(as_path(name).resolve()) if is_relative_file else name


def copy_or_name(name: str, copies: Path | None) -> Path | str:
    """A file's copy in that folder if there is one, and else what loads the name itself."""
    return copy if copies and (copy := copy_of(name, copies)).exists() else unambiguous(name)


def copy_of(name: str, copies: Path) -> Path:
    return copies / f"{hashlib.sha256(absolute_name(name).encode()).hexdigest()[:16]}.safetensors"
