"""The config with which a run starts or goes on from its folder, and its loop."""

from collections.abc import Callable

from bonny_agents import PolicyFile
from bonny_agents.networks.architectures import ARCHITECTURES, PLAYING
from bonny_agents.policies.mixture_text import summed
from bonny_agents.storage.shipped import full_name, is_saved_here, shipped_name, unambiguous
from bonny_env import Rules
from bonny_env.support import as_path
from bonny_train.networks.trainable import module_of
from bonny_train.run.curriculum import Curriculum
from bonny_train.run.learner import Learner
from bonny_train.run.loop import Loop, Plan
from bonny_train.run.method import COALITION, refuse_another_method
from bonny_train.run.process_group import ProcessGroup
from bonny_train.run.settings.config import FROM_INIT, Config, part_of
from bonny_train.run.settings.config_file import AS_IN_FORMAT_1
from bonny_train.run.settings.config_values import PAST, Named, names_in
from bonny_train.run.settings.watched_config import WatchedConfig
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import absolute_name, known_name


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
    return _fitted_to_init(_with_rules_in_range(config))


def with_absolute_names(config: Config) -> Config:
    """With absolute paths to policies, which name the copies, and with the champion's version."""
    init = config.init and absolute_name(config.init)
    return _renamed(config, lambda _, name: absolute_name(name)).updated({"init": init})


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


def _renamed(config: Config, rename: Callable[[str, str], str]) -> Config:
    """`rename` gets the name of the setting, and that of one of its policies."""

    def renamed(key: str, entry: Named) -> Named:
        if isinstance(entry, str):
            return rename(key, entry)
        return summed((rename(key, name), weight) for name, weight in entry.items())

    keys = ("opponents", "eval_against")
    return config.updated({key: [renamed(key, entry) for entry in getattr(config, key)] for key in keys})


def _with_rules_in_range(config: Config) -> Config:
    """A run is measured under its `rules`, so with `vary` they must be among those that it learns."""
    rule_range = config.rule_range
    return config.updated({"rules": rule_range.rules.replace(), "vary": rule_range.vary})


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
    config = _with_rules_in_range(config)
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
