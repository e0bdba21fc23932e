"""The config with which a run goes on from its folder. It needs no Torch."""

import dataclasses
import os
from collections.abc import Callable

from bonny_agents import PolicyFile
from bonny_agents.policies.mixture_text import summed
from bonny_agents.storage.shipped import full_name, unambiguous
from bonny_env import Rules
from bonny_env.support import PathLike, as_path
from bonny_train.run.method import COALITION, refuse_another_method
from bonny_train.run.settings.config import FROM_INIT, Config
from bonny_train.run.settings.config_file import AS_IN_FORMAT_1
from bonny_train.run.settings.config_values import Named, names_in
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import absolute_name, known_name


def stored_config(folder: PathLike) -> Config:
    """Return the config of the run in a folder, with `out` pointing there, for `train(..., resume=True)`."""
    return dataclasses.replace(RunFolder(as_path(folder)).stored_config(), out=os.fspath(folder))


def resumed(config: Config, learner: str, own_code: dict[str, object]) -> Config:
    """The config with which the run in `out` goes on. What would change the run, or lose it, raises."""
    if config.out is None:
        raise ValueError("to resume, name the run's folder with --out")
    folder = RunFolder(as_path(config.out))
    stored = folder.stored_config()
    folder.refuse_if_record_is_damaged()
    folder.refuse_if_pruned()
    config = _renamed(config, lambda key, name: known_name(name, names_in(getattr(stored, key)), folder.opponents))
    if stored.init is not None:  # the file gave these, so the config need not
        config = config.updated({key: getattr(stored, key) for key in FROM_INIT if not config.is_given(key)})
        if not _names_another_init(config, stored.init):
            config = config.updated({"init": stored.init})
    config = with_rules_in_range(config)
    checkpoint = folder.checkpoints.newest(with_arrays=False)
    metadata = checkpoint.metadata if checkpoint else {}
    if metadata.get("learner") == COALITION:
        raise ValueError("a coalition's run cannot be resumed: start exploit anew, with this run as its init")
    if recorded := folder.recorded_method():
        refuse_another_method(recorded, learner, own_code)
    elif "learner" in metadata:  # only the checkpoint says anything, and only of the learner
        own_learner = {part: code for part, code in own_code.items() if part == "learner"}
        refuse_another_method({"learner": metadata["learner"]}, learner, own_learner)
    # The checkpoint's settings come first, since config.toml may have been edited.
    before = Config(rules=Rules()).updated(AS_IN_FORMAT_1 | metadata["settings"]) if "settings" in metadata else stored
    then, now = (with_absolute_names(each).fixed_settings() | {"init": each.init} for each in (before, config))
    how = ", from the weights that load_module gives" if "network" in own_code else " with --init"
    for key in (key for key in then | now if then.get(key) != now.get(key)):
        was = before.rules.differences(config.rules) if key == "rules" else before.to_dict().get(key)
        raise ValueError(f"{key} cannot change when a run is resumed (it was {was}): start a new one{how}")
    # Equal mixtures may list their members in another order, and the games in the checkpoint go by the stored one.
    pairs = zip(config.opponents, before.opponents, strict=True)
    return config.updated({"opponents": [new if isinstance(new, str) else old for new, old in pairs]})


def with_absolute_names(config: Config) -> Config:
    """With absolute paths to policies, which name the copies, and with the champion's version."""
    init = config.init and absolute_name(config.init)
    return _renamed(config, lambda _, name: absolute_name(name)).updated({"init": init})


def with_rules_in_range(config: Config) -> Config:
    """A run is measured under its `rules`, so with `vary` they must be among those that it learns."""
    rule_range = config.rule_range
    return config.updated({"rules": rule_range.rules.replace(), "vary": rule_range.vary})


def _renamed(config: Config, rename: Callable[[str, str], str]) -> Config:
    """`rename` gets the name of the setting, and that of one of its policies."""

    def renamed(key: str, entry: Named) -> Named:
        if isinstance(entry, str):
            return rename(key, entry)
        return summed((rename(key, name), weight) for name, weight in entry.items())

    keys = ("opponents", "eval_against")
    return config.updated({key: [renamed(key, entry) for entry in getattr(config, key)] for key in keys})


def _names_another_init(config: Config, began_with: str) -> bool:
    """A run needs its `init` no more, so the file may have gone, or moved."""
    if (
        config.init is None
        or absolute_name(config.init) == began_with
        or str(as_path(config.init).resolve()) == began_with
    ):
        return False
    if full_name(config.init):
        return True
    given = PolicyFile.load(config.init)
    has_moved = not full_name(began_with) and not as_path(began_with).exists()
    return not has_moved and given.digest() != PolicyFile.load(unambiguous(began_with), config.rules).digest()
