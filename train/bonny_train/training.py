"""`train`: from a config to a policy file and its win rates."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from bonny_agents import Result, load
from bonny_agents.arena.results import as_percent
from bonny_env.formats.files import as_path, side_output
from bonny_env.support.extras import import_extra
from bonny_train.algorithms.judge import JudgeLearner
from bonny_train.algorithms.ppo.learner import Ppo, count_value_heads
from bonny_train.networks.modules import TorchPolicy, check_network
from bonny_train.run import cast as casts
from bonny_train.run.cast import Cast
from bonny_train.run.checkpoints import Counters
from bonny_train.run.config import JUDGES_TOO, NATIVE_ONLY, PAST, Config
from bonny_train.run.curve import draw_curve
from bonny_train.run.folder import RunFolder
from bonny_train.run.learner import MakeLearner
from bonny_train.run.loop import Loop
from bonny_train.run.method import method_of
from bonny_train.run.monitor import Callback, evaluate
from bonny_train.run.signals import Interruption
from bonny_train.run.starting import fitted_to_init, resumed
from bonny_train.run.team import Team
from bonny_train.run.threads import torch_threads


@dataclass(frozen=True)
class Run:
    """What `train` leaves."""

    folder: Path
    policy_path: Path
    policy: Any
    steps: int
    seconds: float
    #: False if Ctrl-C or the callback stopped it early.
    finished: bool
    #: The closing match against each of `eval_against`.
    results: dict[str, Result]
    #: Whether Ctrl-C or SIGTERM came. No match is played after that.
    interrupted: bool = False

    def __str__(self) -> str:
        lines = [
            f"against {name}: {as_percent(result.win_rate, result.interval)} of {result.games:,} games"
            for name, result in self.results.items()
        ]
        return "\n".join(
            [f"{self.policy_path}, after {self.steps:,} steps in {self.seconds:.0f} s", *lines, *self.notes()]
        )

    def notes(self) -> list[str]:
        """What the closing win rates do not show."""
        return [note for result in self.results.values() for note in result.notes()]


def train(
    config: Config | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    network: nn.Module | None = None,
    callback: Callback | None = None,
    *,
    resume: bool = False,
    learner: MakeLearner | None = None,
) -> Run:
    """Train by self-play. Ctrl-C ends the run early, and keeps what it has learned.

    Args:
        config: a `Config`, a dict of its settings, or a TOML file.
        network: a module of your own in place of the MLP; `bonny_train.networks.modules` says what it must compute.
        callback: gets a `Progress` after each update, and can stop the run by returning False.
        resume: continue the run in `config.out` from its last checkpoint.
        learner: an algorithm of your own, such as a class that follows `Learner`. It is called with the
            config and the loaded `opponents`.
    """
    return train_against(_as_config(config), None, network, callback, resume, learner)


def train_against(
    config: Config,
    cast: Cast | None,
    network: nn.Module | None = None,
    callback: Callback | None = None,
    resume: bool = False,
    learner: MakeLearner | None = None,
) -> Run:
    """`train`, with policies in memory in place of those that the config names."""
    # What can be wrong is found now, before a folder is made or changed for it.
    name, make = _algorithm(config, network, resume, learner)
    check_network(network, config.rules, count_value_heads(config), "cpu" if config.ray_address else config.device)
    method = method_of(name, learner, network)
    named = resumed(config, name, method) if resume else fitted_to_init(config)
    cast = cast or Cast.named_in(named, RunFolder(as_path(named.out or "")).cast if resume else None)
    config = casts.anchored(named)
    if resume:
        cast.refuse_other_opponents(RunFolder(as_path(config.out or "")).recorded_opponents(), config.rules)
    identities = [] if resume else cast.identities(config.rules)

    folder = RunFolder.fresh(config.out, config.rules.num_players)
    with folder.lock(), Interruption() as interruption, torch_threads(config.threads):
        if resume:
            folder.go_on(config)
        else:
            folder.refuse_if_taken()
            folder.begin(config, method, identities)
        if cast.is_named:
            casts.keep_copies(named, folder.cast)
        if config.is_on_ray:
            counters, policy = _run_on_ray(config, folder, callback, interruption)
        else:
            loop = Loop(config, folder, make(folder.config_for_learner(config), cast.opponents), name, Team())
            loop.run(cast.rivals, callback, interruption)
            counters, last = loop.saved
            policy = last.player if last.file.architecture["kind"] in ("torch", "judge") else load(folder.policy)
            if network is not None and not interruption.has_come:  # or it may be in mid-update
                policy = TorchPolicy(network, config.rules)
        results = _close(config, folder, policy, cast, interruption)
    finished = config.progress(counters.steps, counters.seconds) >= 1
    return Run(
        folder.path, folder.policy, policy, counters.steps, counters.seconds, finished, results, interruption.has_come
    )


def stored_config(folder: str | os.PathLike[str]) -> Config:
    """The config of the run in a folder, with `out` pointing there: what `train(..., resume=True)` takes."""
    return dataclasses.replace(RunFolder(as_path(folder)).stored_config(), out=os.fspath(folder))


def _as_config(config: Any) -> Config:
    if isinstance(config, str | os.PathLike):
        return Config.from_file(config)
    return config if isinstance(config, Config) else Config().updated({} if config is None else config)


def _algorithm(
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


def _run_on_ray(
    config: Config, folder: RunFolder, callback: Callback | None, interruption: Interruption
) -> tuple[Counters, Any]:
    try:
        import_extra("bonny_train.run.cluster", "ray").run(config, folder, Ppo, callback)
    except KeyboardInterrupt:
        interruption.has_come = True
        if not folder.policy.exists():
            raise
    checkpoint = folder.checkpoints.newest(with_arrays=False)
    return checkpoint.counters if checkpoint else Counters(), load(folder.policy)


def _close(config: Config, folder: RunFolder, policy: Any, cast: Cast, interruption: Interruption) -> dict[str, Result]:
    """Draw the curve, and play the closing matches until a signal comes."""
    results: dict[str, Result] = {}
    try:
        with side_output("the learning curve"):
            draw_curve(folder.metrics.rows(), config.rules.num_players, folder.curve)
        if config.final_games and not interruption.has_come:
            results.update(evaluate(policy, cast.rivals, config.rules, config.final_games, config.seed))
    except KeyboardInterrupt:
        interruption.has_come = True
    return results
