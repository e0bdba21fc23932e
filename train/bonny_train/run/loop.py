"""The native trainer's loop: improve, report and save, until the run is done."""

from collections.abc import Callable

from torch import nn

from bonny_agents.policies.loading import read_network
from bonny_train.algorithms.ppo.learner import Learner
from bonny_train.networks.mlp import TorchPolicy, to_file
from bonny_train.run.cast import Cast
from bonny_train.run.config import Config
from bonny_train.run.folder import RunFolder
from bonny_train.run.monitor import Callback, Monitor
from bonny_train.run.team import Team


def run(
    config: Config,
    folder: RunFolder,
    cast: Cast,
    callback: Callback | None,
    is_interrupted: Callable[[], bool],
    network: nn.Module | None = None,
    is_on_ray: bool = False,
) -> None:
    """Go on from the folder's checkpoint, if it has one. Only the first worker writes."""
    team = Team(joined=is_on_ray)
    learner = Learner(config, network, team, cast.opponents)
    _resume(learner, folder)
    policy = TorchPolicy(learner.network, config.rules)
    monitor = Monitor(config, folder, cast.rivals, learner.steps, learner.seconds) if team.rank == 0 else None
    saved_at, stop = learner.seconds, False
    try:
        if learner.updates == 0 or learner.progress >= 1:
            _save(learner, folder)
        while learner.progress < 1 and not stop:
            metrics = learner.improve()
            if monitor:
                progress = monitor.note(learner.steps, learner.seconds, metrics, policy)
                stop = (callback is not None and callback(progress) is False) or is_interrupted()
            stop = team.gather(stop)[0]
            if stop or learner.progress >= 1 or learner.seconds - saved_at >= config.checkpoint_seconds:
                _save(learner, folder)
                saved_at = learner.seconds
    except FloatingPointError as error:
        raise FloatingPointError(
            f"training broke down at step {learner.steps:,}: {error}. {folder.path} keeps its last good checkpoint; "
            "try a lower learning_rate"
        ) from None
    finally:
        if monitor:
            monitor.close()


def _save(learner: Learner, folder: RunFolder) -> None:
    if not all(parameter.isfinite().all() for parameter in learner.network.parameters()):
        raise FloatingPointError("the weights are NaN or infinite")
    arrays = learner.snapshot()
    if learner.team.rank == 0:
        origin = {"algo": "ppo", "seed": learner.config.seed, "steps": learner.steps}
        folder.save_checkpoint({"steps": learner.steps, "updates": learner.updates, "seconds": learner.seconds}, arrays)
        to_file(learner.network, learner.config.rules, origin).save(folder.policy)


def _resume(learner: Learner, folder: RunFolder) -> None:
    checkpoint = folder.load_checkpoint()
    if checkpoint is None and learner.config.init is not None:
        learner.start_from(read_network(learner.config.init, learner.config.rules))
    if checkpoint is not None:
        counters, arrays = checkpoint
        try:
            learner.restore(arrays)
            learner.steps, learner.updates, learner.seconds = (
                counters["steps"],
                counters["updates"],
                counters["seconds"],
            )
        except (KeyError, RuntimeError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise ValueError(
                f"the checkpoint in {folder.path} does not fit this network and config: {reason}"
            ) from None
