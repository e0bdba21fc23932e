"""Chooses a run's learner, and refuses the settings that it would ignore."""

import functools
from collections.abc import Iterable

from torch import nn

from bonny_env.support.extras import import_extra
from bonny_train.algorithms.judge import JudgeLearner
from bonny_train.algorithms.ppo.learner import Ppo
from bonny_train.run.config import NATIVE_ONLY, PAST, Config
from bonny_train.run.learner import MakeLearner

#: The only ones among `NATIVE_ONLY` that mean something to algo = "judge".
JUDGES_TOO = ("standardize", "optimizer", "dice_odds", "vary", "hold_out")


def choose_algorithm(
    config: Config, network: nn.Module | None, resume: bool, learner: MakeLearner | None
) -> tuple[str, MakeLearner]:
    """The name of the run's learner, and what makes it."""
    if learner is not None:
        if network is not None or config.algo != "ppo" or config.is_on_ray:
            raise ValueError("a learner of your own goes with neither network, workers nor algo = 'sb3'")
        return getattr(learner, "__name__", type(learner).__name__), learner
    if network is not None and (
        config.init or config.algo != "ppo" or config.is_on_ray or config.architecture != "mlp"
    ):
        raise ValueError("a network of your own goes with neither init, architecture, workers nor algo = 'sb3'")
    if config.algo == "sb3":
        if resume or config.is_on_ray or config.init:
            raise ValueError("resume, init and workers are for the native trainer, not algo = 'sb3'")
        _refuse_changes(config, NATIVE_ONLY)
        return "sb3", import_extra("bonny_train.algorithms.sb3", "sb3").MaskableSelfPlay
    if config.algo == "judge":
        if not config.opponents or PAST in config.opponents or config.eval_against:
            raise ValueError("a judge needs opponents whose games it watches, and plays none: set eval_against = []")
        unused = ("init", "workers", "ray_address", "epochs", "clip", "entropy", "final_entropy", "pool_size")
        _refuse_changes(config, [*unused, *(key for key in NATIVE_ONLY if key not in JUDGES_TOO)])
        return "judge", JudgeLearner
    if config.is_on_ray:
        if config.device.startswith("cuda:"):
            raise ValueError(f"Ray gives each worker a GPU of its own: set device to cuda, and not {config.device}")
        import_extra("bonny_train.run.cluster", "ray")
    return "ppo", functools.partial(Ppo, network=network)


def _refuse_changes(config: Config, keys: Iterable[str]) -> None:
    if ignored := [key for key in keys if getattr(config, key) != getattr(Config(), key)]:
        raise ValueError(f"{', '.join(ignored)}: only for the native trainer, not algo = {config.algo!r}")
