"""The config with which a run starts from `init`, or goes on from its folder."""

from bonny_agents import PolicyFile
from bonny_agents.networks.architectures import ARCHITECTURES, PLAYING
from bonny_agents.storage.shipped import full_name, unambiguous
from bonny_env import Rules
from bonny_env.formats.files import as_path
from bonny_train.networks.trainable import module_of
from bonny_train.run.method import COALITION, Method, refuse_another_method
from bonny_train.run.settings.config import FROM_INIT, Config
from bonny_train.run.settings.config_file import AS_IN_FORMAT_1
from bonny_train.run.storage import opponent_files
from bonny_train.run.storage.folder import RunFolder


def started(config: Config) -> Config:
    """The config with which a new run begins. What it could not obey raises."""
    opponent_files.refuse_ambiguous_names(config)
    if config.hold_out and not config.vary:
        raise ValueError("hold_out keeps rules out of those that vary gives, so it needs vary")
    rules, usual, rule_range = config.starting_rules(), Config(init=config.init).starting_rules(), config.rule_range
    rule_range.refuse_impossible_values()
    rule_range.draw(1, 0, config.hold_out)  # raises if there are none, or if an entry holds nothing out
    rule_range.refuse_replacing(rules, rules.differences(usual))
    return _fitted_to_init(_with_rules_in_range(config))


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
            f"init: {config.init} is no ReLU MLP. Fill your own module with load_module, and train it as `network`"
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
    stored.warn_if_unfit(config.init, config.rules)
    return config.updated({"hidden": stored.architecture["hidden"], "architecture": str(architecture)})


def resumed(config: Config, learner: str, method: Method) -> Config:
    """The config with which the run in `out` goes on. What would change the run, or lose it, raises."""
    if config.out is None:
        raise ValueError("to resume, name the run's folder with --out")
    folder = RunFolder(as_path(config.out))
    stored = folder.stored_config()
    folder.refuse_if_record_is_damaged()
    folder.refuse_if_pruned()
    config = opponent_files.as_stored(config, stored, folder.opponents)
    if stored.init is not None:  # the file gave these, so the config need not
        config = config.updated({key: getattr(stored, key) for key in FROM_INIT if not config.is_given(key)})
        if not _names_another_init(config, stored.init):
            config = config.updated({"init": stored.init})
    config = _with_rules_in_range(config)
    checkpoint = folder.checkpoints.newest(with_arrays=False)
    metadata = checkpoint.metadata if checkpoint else {}
    if metadata.get("learner") == COALITION:
        raise ValueError("a coalition's run cannot be resumed: start exploit anew, with this run as its init")
    if metadata.get("learner", learner) != learner:
        raise ValueError(f"this run's learner is {metadata['learner']}, not {learner}: resume it with that as learner=")
    refuse_another_method(folder.recorded_method(), method)
    # The checkpoint's settings come first, since config.toml may have been edited.
    before = Config(rules=Rules()).updated(AS_IN_FORMAT_1 | metadata["settings"]) if "settings" in metadata else stored
    then, now = (
        opponent_files.with_absolute_names(each).fixed_settings() | {"init": each.init} for each in (before, config)
    )
    how = ", from the weights that load_module gives" if "network" in method else " with --init"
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
        or opponent_files.with_absolute_names(config).init == began_with
        or str(as_path(config.init).resolve()) == began_with
    ):
        return False
    if full_name(config.init):
        return True
    given = PolicyFile.load(config.init)
    has_moved = not full_name(began_with) and not as_path(began_with).exists()
    return not has_moved and given.digest() != PolicyFile.load(unambiguous(began_with), config.rules).digest()
