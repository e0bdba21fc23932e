"""The config with which a run starts, and its loop."""

from collections.abc import Callable

from bonny_agents import PolicyFile
from bonny_agents.networks.architectures import ARCHITECTURES, PLAYING
from bonny_agents.storage.shipped import is_saved_here, shipped_name, unambiguous
from bonny_train.networks.trainable import module_of
from bonny_train.run.curriculum import Curriculum
from bonny_train.run.learner import Learner
from bonny_train.run.loop import Loop, Plan
from bonny_train.run.process_group import ProcessGroup
from bonny_train.run.resuming import with_rules_in_range
from bonny_train.run.settings.config import Config, part_of
from bonny_train.run.settings.config_values import PAST, names_in
from bonny_train.run.settings.watched_config import WatchedConfig
from bonny_train.run.storage.folder import RunFolder


def started(config: Config) -> Config:
    """The config with which a new run begins. What it could not obey raises."""
    _refuse_ambiguous_names(config)
    rule_range = config.rule_range
    if rule_range.hold_out and not rule_range.is_varied:
        raise ValueError("hold_out keeps rules out of those that vary gives, so it needs vary")
    rule_range.refuse_impossible_values()
    rule_range.draw(1, 0)  # raises if there are none, or if an entry of hold_out holds nothing out
    rules = config.starting_rules()
    rule_range.refuse_replacing(rules, rules.differences(Config(init=config.init).starting_rules()))
    return _fitted_to_init(with_rules_in_range(config))


def open_loop(
    config: Config, folder: RunFolder, name: str, make: Callable[[Config], Learner], group: ProcessGroup, is_own: bool
) -> Loop:
    """Make the learner of this name, and restore it from the folder. `is_own` says that it is the user's."""
    watched = WatchedConfig.of(_for_learner(config, folder), is_own)
    metadata = {"learner": name, "settings": config.fixed_settings()}
    return Loop(
        make(watched), metadata, part_of(config, Plan), folder, group, watched, Curriculum(config, folder, name)
    )


def _for_learner(config: Config, folder: RunFolder) -> Config:
    """Without what has no effect any more. Once there is a checkpoint, `init` need not exist."""
    rule_range = config.rule_range
    if rule_range.hold_out:  # an older run may list rules that it could never draw
        config = config.updated({"hold_out": [rules for rules in rule_range.hold_out if rules in rule_range]})
    if config.init is None:
        return config
    if folder.checkpoints.newest(with_arrays=False) is None:
        return config.updated({"init": unambiguous(config.init)})
    return config.updated({"init": None, "rivals_alike": 0})  # or the network would count as a new one


def _refuse_ambiguous_names(config: Config) -> None:
    """For a new run. From then on, a shipped name in its config means the shipped policy, and a file has its path."""
    rivals = config.eval_against if config.is_given("eval_against") else ()
    for name in (*names_in((*config.opponents, *rivals)), config.init):
        shipped_name(name)
    if PAST in config.opponents and is_saved_here(PAST):
        raise ValueError(
            f"{PAST} means both the run's earlier versions and what is saved in this folder: "
            f"write ./{PAST} for that, or rename it"
        )


def _fitted_to_init(config: Config) -> Config:
    """With the layers of the policy that it fine-tunes, if any."""
    if config.init is None:
        return config
    stored = PolicyFile.load(config.init, config.rules)
    kind = stored.architecture["kind"]
    if stored.architecture.get("activation") != "relu" or kind not in PLAYING:
        raise ValueError(
            f"init: {config.init} is no ReLU MLP. Give its weights to a module of your own, and train that as `network`"
        )
    architecture = config.architecture if ARCHITECTURES[config.architecture].extends == kind else kind
    if config.is_given("architecture") and config.architecture != architecture:
        raise ValueError(f"init: {config.init} is of the architecture {kind}, and cannot become {config.architecture}")
    for key, width in module_of(kind).WIDTHS.items():
        if stored.architecture[key] != width:
            raise ValueError(f"init: {config.init} must have {width} units for {key!r}")
    if config.is_given("hidden") and list(config.hidden) != stored.architecture["hidden"]:
        widths = stored.architecture["hidden"]
        raise ValueError(f"hidden cannot change beside init: {config.init} has {widths}, so leave it out")
    stored.rule_range.warn_if_outside(config.init, config.rules)
    return config.updated({"hidden": stored.architecture["hidden"], "architecture": str(architecture)})
