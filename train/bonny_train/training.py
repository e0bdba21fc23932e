"""`train`: from a config to a policy file and its win rates."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from bonny_agents import Result, load
from bonny_agents.arena.results import as_percent
from bonny_agents.policies.loading import is_file, read_network
from bonny_env import Policy
from bonny_env.formats.files import as_path
from bonny_env.policy import warn_of_other_rules
from bonny_env.support.extras import import_extra
from bonny_train.networks.mlp import TorchPolicy, check_network
from bonny_train.run import loop
from bonny_train.run.cast import Cast
from bonny_train.run.config import NATIVE_ONLY, PAST, Config, count_value_heads
from bonny_train.run.folder import RunFolder
from bonny_train.run.monitor import Callback, draw_curve, evaluate
from bonny_train.run.process import deferred_interrupt, torch_threads

#: What may differ when a run is resumed. The rest would not fit its checkpoint, or belongs in a new run.
FREE_ON_RESUME = {
    *("out", "minutes", "steps", "learning_rate", "threads", "device", "ray_address"),
    *("eval_against", "eval_seconds", "eval_games", "final_games", "checkpoint_seconds"),
}


@dataclass(frozen=True)
class Run:
    """What `train` leaves."""

    folder: Path
    policy_path: Path
    policy: Policy
    steps: int
    seconds: float
    #: False if Ctrl-C or the callback stopped it early.
    finished: bool
    #: The closing match against each of `eval_against`.
    results: dict[str, Result]

    def __str__(self) -> str:
        lines = [
            f"against {name}: {as_percent(result.win_rate, result.interval)} of {result.games:,} games"
            for name, result in self.results.items()
        ]
        return "\n".join([f"{self.policy_path}, after {self.steps:,} steps in {self.seconds:.0f} s", *lines])


def train(
    config: Config | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    network: nn.Module | None = None,
    callback: Callback | None = None,
    *,
    resume: bool = False,
) -> Run:
    """Train by self-play. Ctrl-C ends the run early, and keeps what it has learned.

    Args:
        config: a `Config`, a dict of its settings, or a TOML file.
        network: a module of your own in place of the MLP; `bonny_train.networks.mlp` says what it must compute.
        callback: gets a `Progress` after each update, and can stop the run by returning False.
        resume: continue the run in `config.out` from its last checkpoint.
    """
    return train_against(_as_config(config), None, network, callback, resume)


def train_against(
    config: Config, cast: Cast | None, network: nn.Module | None, callback: Callback | None, resume: bool
) -> Run:
    """`train`, with policies in memory in place of those that the config names."""
    runner = _runner(config, network, resume)
    # What can be wrong is found now, before a folder is made for it.
    check_network(network, config.rules, count_value_heads(config), "cpu" if config.ray_address else config.device)
    cast = cast or Cast.named_in(config)
    config = _resumed(_anchored(config)) if resume else _fitted_to_init(_anchored(config))

    folder = RunFolder.fresh(config)
    lock = folder.lock()
    try:
        if not resume:
            folder.refuse_if_taken()
        folder.describe(config)
        with torch_threads(config.threads):
            with deferred_interrupt() as interrupted:
                runner(config, folder, cast, callback, interrupted.is_set)
            policy = load(folder.policy) if network is None else TorchPolicy(network, config.rules)
            results = (
                evaluate(policy, cast.rivals, config, config.final_games, config.seed) if config.final_games else {}
            )
        rows = folder.read_metrics()
        draw_curve(rows, config.rules.num_players, folder.path / "curve.png")
        last = (folder.load_checkpoint() or [rows[-1]])[0]
    finally:
        lock.release()
    finished = config.progress(last["steps"], last["seconds"] + 1e-3) >= 1
    return Run(folder.path, folder.policy, policy, last["steps"], last["seconds"], finished, results)


def stored_config(folder: str | os.PathLike[str]) -> Config:
    """The config of the run in a folder, with `out` pointing there: what `train(..., resume=True)` takes."""
    path = RunFolder(as_path(folder)).config
    if not path.exists():
        raise FileNotFoundError(f"{folder} holds no run to resume")
    return dataclasses.replace(Config.from_file(path), out=os.fspath(folder))


def _as_config(config: Any) -> Config:
    if isinstance(config, str | os.PathLike):
        return Config.from_file(config)
    return config if isinstance(config, Config) else Config().updated({} if config is None else config)


def _runner(config: Config, network: nn.Module | None, resume: bool) -> Any:
    """The function that runs this config."""
    on_ray = config.workers is not None or config.ray_address is not None
    if network is not None and (config.init or config.algo != "ppo" or on_ray):
        raise ValueError("a network of your own goes with neither init, workers nor algo = 'sb3'")
    if config.algo == "sb3":
        if resume or on_ray or config.init:
            raise ValueError("resume, init and workers are for the native trainer, not algo = 'sb3'")
        if ignored := [key for key in NATIVE_ONLY if getattr(config, key) != getattr(Config(), key)]:
            raise ValueError(f"{', '.join(ignored)}: only for the native trainer, not algo = 'sb3'")
        return import_extra("bonny_train.algorithms.sb3", "sb3").run
    return (
        import_extra("bonny_train.run.cluster", "ray").run if on_ray else functools.partial(loop.run, network=network)
    )


def _anchored(config: Config) -> Config:
    """With absolute paths to policies, so that the run can be resumed from any folder."""

    def anchor(name: str) -> str:
        return str(as_path(name).resolve()) if name != PAST and is_file(name) else name

    lists = {key: [anchor(name) for name in getattr(config, key)] for key in ("opponents", "eval_against")}
    return config.updated(lists | {"init": config.init and anchor(config.init)})


def _fitted_to_init(config: Config) -> Config:
    if config.init is None:
        return config
    stored = read_network(config.init, config.rules)
    if stored.architecture.get("activation") != "relu" or stored.architecture["kind"] != "mlp":
        raise ValueError(f"init: {config.init} is no ReLU MLP; pass a module of your own to train as `network`")
    warn_of_other_rules(config.init, stored.rules, config.rules)
    return config.updated({"hidden": stored.architecture["hidden"]})


def _resumed(config: Config) -> Config:
    if config.out is None:
        raise ValueError("to resume, name the run's folder with --out")
    stored = stored_config(config.out)
    if stored.init is not None:  # it has done its work, and need not exist any more
        config = dataclasses.replace(config, init=stored.init, hidden=stored.hidden)
    for field in dataclasses.fields(config):
        before, now = getattr(stored, field.name), getattr(config, field.name)
        if before != now and field.name not in FREE_ON_RESUME:
            was = stored.rules.differences(config.rules) if field.name == "rules" else before
            raise ValueError(
                f"{field.name} cannot change when a run is resumed (it was {was}): start a new one with --init"
            )
    return config
