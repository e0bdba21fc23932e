"""Trains a best response, of one seat or of a coalition, and saves a policy file for each of its seats."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from bonny_agents import PolicyFile
from bonny_env.policy import AnyPolicy
from bonny_env.support import files
from bonny_train.algorithms.choice import Changes
from bonny_train.algorithms.ppo.learner import build_network
from bonny_train.algorithms.ppo.loss import Loss
from bonny_train.networks.state import load_arrays
from bonny_train.run.monitor import Callback
from bonny_train.run.resuming import stored_config
from bonny_train.run.settings.config import Config
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import OpponentFiles
from bonny_train.training import Run, train_against


def train_response(
    config: Config,
    target: AnyPolicy | list[AnyPolicy],
    names: Sequence[str],
    coalition: int,
    loss: Loss | None,
    callback: Callback | None,
) -> tuple[Run, tuple[Path, ...]]:
    """The run's own policy is that of the first seat. A coalition's others come from its last checkpoint.

    `names` are those that load the target or its members, if any do.
    """
    run = train_against(
        config, OpponentFiles([target], {}, names=names), Changes(loss=loss, coalition=coalition), callback
    )
    paths = [run.policy_path]
    if coalition > 1 and (checkpoint := RunFolder(run.folder).checkpoints.newest()):
        layers = dataclasses.replace(stored_config(run.folder), init=None, standardize=False)
        network, first = build_network(layers, coalition), PolicyFile.load(run.policy_path)
        load_arrays({"network": network}, checkpoint.arrays)
        for place in range(1, coalition):
            paths.append(run.policy_path.with_stem(f"{run.policy_path.stem}-{place + 1}"))
            if paths[-1].exists():
                files.set_aside(paths[-1], "is where the coalition's policy goes")
            dataclasses.replace(first, weights=network.to_file(place).weights).save(paths[-1])
    return run, tuple(paths)
