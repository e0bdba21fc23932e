"""The config with which a run starts from `init`, or goes on from its folder."""

import warnings

from bonny_agents.networks.architectures import ARCHITECTURES, PLAYING
from bonny_agents.policies.loading import read_network
from bonny_agents.storage.shipped import shipped_name
from bonny_env.formats.files import as_path
from bonny_train.networks.trainable import module_of
from bonny_train.run import opponent_files
from bonny_train.run.config import LAYERS, Config
from bonny_train.run.config_file import AS_IN_FORMAT_1
from bonny_train.run.folder import RunFolder
from bonny_train.run.method import COALITION, Method, refuse_another_method


def with_rules_in_range(config: Config) -> Config:
    """A run is measured under its `rules`, so with `vary` they must be among those that it learns."""
    if config.hold_out and not config.vary:
        raise ValueError("hold_out keeps rules out of those that vary gives, so it needs vary")
    rule_range = config.rule_range
    rule_range.draw(1, 0, config.hold_out)  # raises if there are none
    return config.updated({"rules": rule_range.rules, "vary": rule_range.vary})


def fitted_to_init(config: Config) -> Config:
    """With the layers of the policy that it fine-tunes, if any."""
    if config.init is None:
        return config
    stored = read_network(config.init, config.rules)
    kind = stored.architecture["kind"]
    if stored.architecture.get("activation") != "relu" or kind not in PLAYING:
        raise ValueError(
            f"init: {config.init} is no ReLU MLP. Fill your own module with load_module, and train it as `network`"
        )
    architecture = config.architecture if ARCHITECTURES[config.architecture].extends == kind else kind
    if config.architecture not in (Config().architecture, architecture):
        raise ValueError(f"init: {config.init} is of the architecture {kind}, and cannot become {config.architecture}")
    for key, width in module_of(kind).WIDTHS.items():
        if stored.architecture[key] != width:
            raise ValueError(f"init: {config.init} must have {width} units for {key!r}")
    if list(config.hidden) not in (list(Config().hidden), stored.architecture["hidden"]):
        warnings.warn(f"hidden is {stored.architecture['hidden']}, as in {config.init}", stacklevel=1)
    stored.warn_if_unfit(config.init, config.rules)
    return config.updated({"hidden": stored.architecture["hidden"], "architecture": architecture})


def resumed(config: Config, learner: str, method: Method) -> Config:
    """The config with which the run in `out` goes on. What would change the run, or lose it, raises."""
    if config.out is None:
        raise ValueError("to resume, name the run's folder with --out")
    folder = RunFolder(as_path(config.out))
    stored = folder.stored_config()
    folder.refuse_if_record_is_damaged()
    folder.refuse_if_pruned()
    config = opponent_files.as_stored(config, stored, folder.opponents)
    if stored.init is not None:  # the file gave the layers, so the config need not name them
        unnamed = [key for key in LAYERS if getattr(config, key) == getattr(Config(), key)]
        config = config.updated({key: getattr(stored, key) for key in unnamed})
        if not _names_another_init(config, stored.init):
            config = config.updated({"init": stored.init})
    checkpoint = folder.checkpoints.newest(with_arrays=False)
    metadata = checkpoint.metadata if checkpoint else {}
    if metadata.get("learner") == COALITION:
        raise ValueError("a coalition's run cannot be resumed: start exploit anew, with this run as its init")
    if metadata.get("learner", learner) != learner:
        raise ValueError(f"this run's learner is {metadata['learner']}, not {learner}: resume it with that as learner=")
    refuse_another_method(folder.recorded_method(), method)
    # The checkpoint's settings come first, since config.toml may have been edited.
    before = Config().updated(AS_IN_FORMAT_1 | metadata["settings"]) if "settings" in metadata else stored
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
    if shipped_name(config.init):
        return True
    given = read_network(config.init, config.rules)
    has_moved = not shipped_name(began_with) and not as_path(began_with).exists()
    return not has_moved and given.digest() != read_network(began_with, config.rules).digest()
