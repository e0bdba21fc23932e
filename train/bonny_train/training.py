"""`train`: from a config to a policy file and its win rates."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from bonny_agents import PolicyFile, Result, load
from bonny_agents.arena.results import as_percent
from bonny_agents.charts.figures import save_figure
from bonny_agents.charts.learning import draw_run
from bonny_agents.networks.architectures import PLAYING
from bonny_env.policy import AnyPolicy
from bonny_env.support import PathLike, as_path, import_extra, side_output
from bonny_train.algorithms.choice import Changes, choose_algorithm, refuse_settings_without_effect
from bonny_train.algorithms.ppo.learner import count_value_heads
from bonny_train.algorithms.ppo.loss import Loss
from bonny_train.networks.loading import load_module
from bonny_train.networks.modules import TorchPolicy, check_network, deep_copy
from bonny_train.networks.recurrent import is_recurrent
from bonny_train.networks.state import load_arrays
from bonny_train.run.learner import MakeLearner
from bonny_train.run.loop import Interruption
from bonny_train.run.method import method_of
from bonny_train.run.monitor import Callback, Measuring, Progress, asks_to_stop, evaluate
from bonny_train.run.process_group import ProcessGroup, torch_threads
from bonny_train.run.resuming import resumed, with_absolute_names
from bonny_train.run.settings.config import Config, part_of
from bonny_train.run.starting import open_loop, started
from bonny_train.run.storage.checkpoints import Counters
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import OpponentFiles


@dataclasses.dataclass(frozen=True)
class Run:
    """`train` returns this."""

    #: This is the run's folder.
    folder: Path
    #: This is its policy file.
    policy_path: Path
    #: This policy is ready to play.
    policy: Any
    #: It learned from so many decisions.
    steps: int
    #: It trained for so long, without compiling, measuring or saving.
    seconds: float
    #: This is false if Ctrl-C or the callback stopped it early.
    finished: bool
    #: Each of `eval_against` has its closing match here. A run that was stopped plays none.
    results: dict[str, Result]
    #: This says whether Ctrl-C or SIGTERM came.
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
        """Return the sentences that must go with the closing win rates."""
        return [f"Against {name}: {note}" for name, result in self.results.items() for note in result.notes()]


def train(
    config: Config | Mapping[str, object] | PathLike | None = None,
    network: nn.Module | None = None,
    callback: Callback | None = None,
    *,
    resume: bool = False,
    loss: Loss | None = None,
    learner: MakeLearner | None = None,
) -> Run:
    """Train a policy by self-play, and return a `Run`.

    Ctrl-C or SIGTERM ends the run at once, and saves the state of at most a second before. `train` then returns with
    `Run.interrupted` set, so a loop over seeds should check `Run.finished`. Only one run at a time can use a folder,
    and one that holds a run is written only with `resume`, unless that run never saved what it had learned. Each file
    is replaced in one step, so a crash, a full disk or a NaN leaves the last good checkpoint. If a metric, a snapshot
    or a curve cannot be written, training goes on with an `UnsavedWarning`.

    On resuming, you can change the label, the length, the learning rate, the evaluation, the saving, `threads`,
    `device` and `ray_address`. The schedules follow the share of the run that is done, so a greater length raises them
    again. Any other change is refused, and so is code of another name or an opponent with another digest. Resuming
    never overwrites what it cannot make again:

    - If the newest checkpoint is damaged, the one before it is used. With none left, or with a damaged `versions.json`,
      the run is refused and nothing changes.
    - A file that is in the way is renamed to `NAME-kept-N`, with a warning. That can be a policy which is not the
      checkpoint's, a damaged checkpoint, or a config with your own edits.
    - Work since the checkpoint is done again. Its metrics move to `metrics-dropped.jsonl`, and its snapshots to
      `snapshots-dropped/`.

    Args:
        config: This is a `Config`, a dict of its settings, or a TOML file.
        network: This module takes the MLP's place. `TorchPolicy` says what it must compute. Its matrices whose names
            begin with "hidden" are trained by Muon, and all else by Adam. It plays in eval mode and learns in training
            mode, so dropout adds noise to PPO's ratio.
        callback: This gets a `Progress` after each update, and stops the run by returning any false value but None.
        resume: If true, the run in `config.out` goes on from its last checkpoint.
        loss: This takes the place of `ppo_loss`. It gets a `Minibatch` and what the network returned for it, and
            returns the number to minimise and a dict of single numbers to log. If it is an `nn.Module`, its parameters
            are trained by Adam and kept in the checkpoints. An exception, a wrong shape or a NaN in it stops the run.
        learner: This algorithm takes PPO's place. It is a class that follows `Learner`.
    """
    changes = Changes(network, loss, learner)
    return train_against(_as_config(config), None, changes, callback, resume)


def train_against(
    config: Config,
    others: OpponentFiles | None,
    changes: Changes,
    callback: Callback | None = None,
    resume: bool = False,
) -> Run:
    """`train`, with policies in memory in place of those that the config names."""
    # What can be wrong is found now, before a folder is made or changed for it.
    name, make = choose_algorithm(config, changes, resume)
    network = changes.network
    named = config if resume else started(config)
    check_network(network, named.rule_range, count_value_heads(named), "cpu" if named.ray_address else named.device)
    if resume:
        named = resumed(config, name, changes.own_code)
    else:
        refuse_settings_without_effect(named, changes)
    config = with_absolute_names(named)
    stored = RunFolder(as_path(named.out or "")) if resume else None
    is_response = others is not None
    others = others or OpponentFiles.named(
        named.opponents, named.eval_against, named.rule_range, stored.opponents if stored else None
    )
    if stored:
        others.refuse_other_opponents(stored.recorded_opponents())
    folder = RunFolder.fresh(config.out, config.rules.num_players)
    is_stopped = False

    def report(progress: Progress) -> bool:
        nonlocal is_stopped
        if is_response:
            progress = dataclasses.replace(progress, on_opponents=_refuse_other_opponents)
        is_stopped = callback is not None and asks_to_stop(callback(progress))
        return not is_stopped

    with folder.lock(), Interruption() as interruption, torch_threads(config.threads):
        if resume:
            folder.resume(config)
        else:
            folder.refuse_if_taken()
            init = None if named.init is None else PolicyFile.load(named.init, config.rules)
            folder.begin(config, method_of(name, changes.own_code, init), others.identities())
        others.keep_copies(folder.opponents)
        if config.is_on_ray:
            counters, policy = _run_on_ray(config, folder, (name, make), changes, callback and report, interruption)
        else:
            opponents = others.for_learner
            loop = open_loop(
                config, folder, name, lambda own: make(own, opponents), ProcessGroup(), bool(changes.learner)
            )
            loop.run(part_of(config, Measuring), others.rivals, callback and report, interruption)
            counters, last = loop.saved
            policy = load(folder.policy) if last.file.architecture["kind"] in PLAYING else last.player
            if network is not None and not interruption.has_come:  # or it may be in mid-update
                remembers = is_recurrent(network) and config.series > 1
                policy = TorchPolicy(network, config.rules, rule_range=config.rule_range, remembers_series=remembers)
        results = _close(config, folder, policy, {} if is_stopped else others.rivals, interruption)
    finished = config.progress(counters.steps, counters.seconds) >= 1
    return Run(
        folder.path, folder.policy, policy, counters.steps, counters.seconds, finished, results, interruption.has_come
    )


def _refuse_other_opponents(*_: object) -> None:
    raise ValueError("a best response meets only the policy that it responds to, so it has no set_opponents")


def _as_config(config: Any) -> Config:
    if isinstance(config, str | os.PathLike):
        return Config.from_file(config)
    return config if isinstance(config, Config) else Config().updated({} if config is None else config)


def _run_on_ray(
    config: Config,
    folder: RunFolder,
    algorithm: tuple[str, Any],
    changes: Changes,
    callback: Callback | None,
    interruption: Interruption,
) -> tuple[Counters, object]:
    """The workers train copies of the user's own modules, which get their weights at the end."""
    network, loss = changes.network, changes.loss

    def saved_policy() -> Any:
        return load(folder.policy) if network is None else load_module(folder.policy, deep_copy(network))

    try:
        import_extra("bonny_train.run.cluster", "ray").run(config, folder, *algorithm, saved_policy, callback)
    except KeyboardInterrupt:
        interruption.has_come = True
        if not folder.policy.exists():
            raise
    checkpoint = folder.checkpoints.newest(with_arrays=isinstance(loss, nn.Module))
    if checkpoint and isinstance(loss, nn.Module):
        load_arrays({"loss": loss}, checkpoint.arrays)
    policy = load(folder.policy) if network is None else load_module(folder.policy, network)
    return checkpoint.counters if checkpoint else Counters(), policy


def _close(
    config: Config, folder: RunFolder, policy: Any, rivals: Mapping[str, AnyPolicy], interruption: Interruption
) -> dict[str, Result]:
    """Draw the curve, and play the closing matches until a signal comes."""
    results: dict[str, Result] = {}
    try:
        with side_output("the learning curve"):
            save_figure(draw_run(folder.metrics.rows(), config.rules.num_players), folder.curve)
        if config.final_games and not interruption.has_come:
            results.update(evaluate(policy, rivals, config.rules, config.final_games, config.seed, config.series))
    except KeyboardInterrupt:
        interruption.has_come = True
    return results
