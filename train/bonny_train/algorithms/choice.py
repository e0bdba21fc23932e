"""Chooses a run's learner, and refuses the settings that it would ignore."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from torch import nn

from bonny_agents.storage.shipped import DRAWN, full_name
from bonny_env.support import checks, code_name, import_extra
from bonny_train.algorithms.judge import JudgeLearner
from bonny_train.algorithms.ppo.learner import Ppo
from bonny_train.algorithms.ppo.loss import Loss, ppo_loss
from bonny_train.networks.recurrent import is_recurrent, learns_through_time
from bonny_train.networks.trainable import module_of
from bonny_train.run.learner import MakeLearner
from bonny_train.run.method import COALITION
from bonny_train.run.settings.config import NATIVE_ONLY, Config
from bonny_train.run.settings.config_values import PAST, names_in

#: The only ones among `NATIVE_ONLY` that mean something to algo = "judge".
JUDGES_TOO = ("standardize", "optimizer", "dice_odds", "vary", "hold_out", "rule_sets")

MEASURING = ("eval_seconds", "eval_steps", "eval_games", "final_games")


class Changes(NamedTuple):
    """How a run's algorithm differs from what its config describes."""

    network: nn.Module | None = None
    loss: Loss | None = None
    learner: MakeLearner | None = None
    coalition: int = 1

    @property
    def own_code(self) -> dict[str, object]:
        """The parts that the user gave."""
        parts = {"learner": self.learner, "network": self.network, "loss": self.loss}
        return {part: code for part, code in parts.items() if code is not None and code is not ppo_loss}


def choose_algorithm(config: Config, changes: Changes, resume: bool) -> tuple[str, Any]:
    """The name of the run's learner, and what makes it."""
    network, loss, learner, coalition = changes
    if learner is not None:
        if network is not None or loss is not None or config.algo != "ppo" or config.is_on_ray:
            raise ValueError("a learner of your own goes with neither network, loss, workers nor algo = 'sb3'")
        return code_name(learner), learner
    if network is not None and (config.init or config.algo != "ppo" or config.architecture != "mlp"):
        raise ValueError("a network of your own goes with neither init, architecture nor algo = 'sb3'")
    if loss is not None and (not callable(loss) or isinstance(loss, type)):
        raise ValueError(f"loss must be a function of (batch, outputs), not {checks.shown(loss)}")
    if loss is not None and config.algo != "ppo":
        raise ValueError(f"a loss of your own is for the native trainer, not algo = {config.algo!r}")
    if config.algo == "sb3":
        if resume:
            raise ValueError("resume is for the native trainer, not algo = 'sb3'")
        _refuse_changes(config, ("init", "workers", "ray_address", *NATIVE_ONLY))
        return "sb3", import_extra("bonny_train.algorithms.sb3", "sb3").MaskableSelfPlay
    if config.algo == "judge":
        if not config.opponents or PAST in config.opponents or config.eval_against:
            raise ValueError("a judge needs opponents whose games it watches, and plays none: set eval_against = []")
        if not all(isinstance(each, str) for each in config.opponents):
            raise ValueError("a judge draws each seat's policy from its opponents itself, and takes no mixture")
        unused = ("init", "workers", "ray_address", "epochs", "clip", "entropy", "final_entropy", "pool_size")
        _refuse_changes(config, [*unused, *(key for key in NATIVE_ONLY if key not in JUDGES_TOO)])
        return "judge", JudgeLearner
    if config.is_on_ray:
        if config.device.startswith("cuda:"):
            raise ValueError(f"Ray gives each worker a GPU of its own: set device to cuda, and not {config.device}")
        import_extra("bonny_train.run.cluster", "ray")
    make = functools.partial(Ppo, network=network, loss=ppo_loss if loss is None else loss, coalition=coalition)
    return "ppo" if coalition == 1 else COALITION, make


def refuse_settings_without_effect(config: Config, changes: Changes) -> None:
    """For a new run, whose config has the layers of its `init`. A setting that switches something off always passes."""
    is_own_loss = "loss" in changes.own_code
    if not is_own_loss and changes.learner is None and (unread := config.unread_extras()):
        raise ValueError(f"extra: nothing reads {', '.join(map(repr, unread))} without a loss or a learner of your own")
    if config.eval_steps is not None and config.eval_seconds not in (0, Config.eval_seconds):
        raise ValueError("give eval_seconds or eval_steps, not both")
    _refuse_unless(config, MEASURING, config.algo != "judge", "a learner that plays, and a judge does not")
    if changes.learner is not None or config.algo != "ppo":
        return
    is_new = changes.network is None and config.init is None and changes.coalition == 1
    has_rivals = config.rules.num_players > 2 and not config.rule_range.is_varied
    can_be_alike = is_new and has_rivals and config.architecture in ("mlp", "gru")
    network = module_of(config.architecture) if changes.network is None else changes.network
    has_memory = is_recurrent(network)
    through_time = learns_through_time(network)
    needs = [
        (("opponent_share", "final_opponent_share", "opponent_values"), config.opponents, "opponents"),
        (("pool_size", "pool_every"), PAST in config.opponents, f"{PAST} among the opponents"),
        (("keep_hands",), is_own_loss, "a loss of your own"),
        (
            ("habit_weight",),
            set(DRAWN) & set(map(full_name, names_in(config.opponents))),
            "drawn strangers as opponents",
        ),
        (("habit_weight",), changes.network or config.architecture == "relational", "a network that predicts habits"),
        (("hidden",), changes.network is None, "one of Bonny's networks, and not one of your own"),
        (("learn_share",), not through_time, "a network that does not learn through time, as gru does"),
        (
            ("series",),
            has_memory or config.opponents or config.rule_range.is_varied or config.series_discount,
            "opponents, or a network or an architecture with memory",
        ),
        (("series_discount",), config.series > 1, "a series of several games"),
        (("rivals_alike",), can_be_alike, "a new mlp or gru, three or more players, one set of rules and no coalition"),
    ]
    for need in needs:
        _refuse_unless(config, *need)


def _refuse_unless(config: Config, keys: Iterable[str], is_met: object, what: str) -> None:
    for key in () if is_met else keys:
        if getattr(config, key) and getattr(config, key) != getattr(Config, key):
            raise ValueError(f"{key} would have no effect: it needs {what}")


def _refuse_changes(config: Config, keys: Iterable[str]) -> None:
    if ignored := [key for key in keys if getattr(config, key) != getattr(Config(), key)]:
        raise ValueError(f"{', '.join(ignored)}: only for the native trainer, not algo = {config.algo!r}")
