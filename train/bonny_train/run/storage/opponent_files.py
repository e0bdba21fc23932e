"""The other policies in a run. Those that are files are copied into its folder, so that it can move."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from bonny_agents import Mixture, PolicyFile, load
from bonny_agents.arena.lineups import rivals_in
from bonny_agents.arena.play.identity import Identity
from bonny_agents.policies.loading import distinct_labels, from_file, is_file
from bonny_agents.policies.mixture_text import summed
from bonny_agents.storage.shipped import BOTS, full_name, is_saved_here, shipped_name, unambiguous
from bonny_env import Rules
from bonny_env.formats.files import as_path
from bonny_env.policy import AnyPolicy, name_of
from bonny_train.run.settings.config import Config
from bonny_train.run.settings.config_values import PAST, Named
from bonny_train.run.storage.folder import holds


class OpponentFiles(NamedTuple):
    #: Frozen policies that the learner meets. Its own past is not among them. A list has one for each other seat.
    opponents: list[Any]
    #: Those that it is measured against, by their labels.
    rivals: dict[str, AnyPolicy]
    #: Whether the config's names load these, and are not mere labels.
    is_named: bool = True
    #: The folder with the copies of their files, if the run has one already.
    copies: Path | None = None

    @classmethod
    def named_in(cls, config: Config, copies: Path | None = None) -> "OpponentFiles":
        """A file's copy in that folder comes before the file."""

        def loaded(entry: Named) -> Any:
            return load(_as_policy(entry, lambda name: _load(name, config.rules, copies)), config.rules)

        rivals = list(map(loaded, config.eval_against))
        return cls(
            [loaded(entry) for entry in config.opponents if entry != PAST],
            dict(zip(distinct_labels(map(name_of, rivals)), rivals, strict=True)),
            copies=copies,
        )

    def for_learner(self, config: Config) -> list[Any]:
        """The opponents. With `vary` they are names or files, which an env loads for each of its rules."""
        if not (config.vary and self.is_named):
            return self.opponents

        def copy_or_name(name: str) -> Any:
            return copy if self.copies and (copy := _copy_of(name, self.copies)).exists() else unambiguous(name)

        return [_as_policy(entry, copy_or_name) for entry in config.opponents if entry != PAST]

    def identities(self, rules: Rules) -> list[Any]:
        """For `versions.json`: each opponent's name, and what tells it from another policy of that name."""
        seated = (policy for each in self.opponents for policy in rivals_in(each))
        return [[name_of(each), Identity.of(each, rules).to_dict()] for each in seated]

    def refuse_other_opponents(self, identities: list[Any], rules: Rules) -> None:
        for policy, identity in zip(self.opponents, identities, strict=False):
            if not isinstance(identity, list) or len(identity) != 2:
                raise ValueError("the run's versions.json is damaged where it lists the opponents")
            try:
                name, data = identity
                Identity.from_dict(data).check(policy, rules, name)
            except ValueError as error:
                raise ValueError(f"opponents: {error}. Otherwise start a new run with --init") from None


def refuse_ambiguous_names(config: Config) -> None:
    """For a new run. From then on, a shipped name in its config means the shipped policy, and a file has its path."""
    rivals = config.eval_against if config.is_given("eval_against") else ()
    for name in (*_names_in((*config.opponents, *rivals)), config.init):
        shipped_name(name)
    if PAST in config.opponents and is_saved_here(PAST):
        raise ValueError(
            f"{PAST} means both the run's earlier versions and what is saved in this folder: "
            f"write ./{PAST} for that, or rename it"
        )


def with_absolute_names(config: Config) -> Config:
    """With absolute paths to policies, which name the copies, and with the champion's version."""
    return _renamed(config, lambda _, name: _absolute_name(name)).updated(
        {"init": config.init and _absolute_name(config.init)}
    )


def keep_copies(config: Config, copies: Path) -> None:
    for name in _names_in((*config.opponents, *config.eval_against)):
        copy = _copy_of(name, copies)
        if name != PAST and is_file(unambiguous(name)) and not copy.exists():
            stored = PolicyFile.load(name)
            copies.mkdir(exist_ok=True)
            dataclasses.replace(stored, origin={"copy_of": name, "origin": stored.origin}).save(copy)


def as_stored(config: Config, stored: Config, copies: Path) -> Config:
    """A policy file that has moved goes by the name that the run knows it by."""

    def known_name(key: str, name: str) -> str:
        known = _names_in(getattr(stored, key))
        if name == PAST or _absolute_name(name) in known or not is_file(name):
            return name
        policy, path = PolicyFile.load(name), as_path(name).resolve()
        same = (each for each in known if Path(each) == path or holds(_copy_of(each, copies), policy))
        return next(same, name)

    return _renamed(config, known_name)


def _renamed(config: Config, rename: Callable[[str, str], str]) -> Config:
    def renamed(key: str, entry: Named) -> Named:
        if isinstance(entry, str):
            return rename(key, entry)
        return summed((rename(key, name), weight) for name, weight in entry.items())

    keys = ("opponents", "eval_against")
    return config.updated({key: [renamed(key, entry) for entry in getattr(config, key)] for key in keys})


def _names_in(entries: Iterable[Named]) -> list[str]:
    return [name for entry in entries for name in ([entry] if isinstance(entry, str) else entry)]


def _as_policy(entry: Named, member: Callable[[str], Any]) -> Any:
    return member(entry) if isinstance(entry, str) else Mixture([(member(name), entry[name]) for name in entry])


def _absolute_name(name: str) -> str:
    """An absolute path stays as it is, whatever has become of the folders in it."""
    if shipped := full_name(name):
        return name if shipped in BOTS else shipped
    is_relative_file = name != PAST and not Path(name).is_absolute() and is_file(name)
    return str(as_path(name).resolve()) if is_relative_file else name


def _copy_of(name: str, copies: Path) -> Path:
    return copies / f"{hashlib.sha256(_absolute_name(name).encode()).hexdigest()[:16]}.safetensors"


def _load(name: str, rules: Rules, copies: Path | None) -> Any:
    if copies is None or not _copy_of(name, copies).exists():
        return load(unambiguous(name), rules)
    stored = PolicyFile.load(_copy_of(name, copies))
    return from_file(stored, rules, stored.origin.get("copy_of", name))
