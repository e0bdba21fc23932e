"""What a run needs from an algorithm. The run does the rest: its folder, checkpoints, measurements and signals."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from bonny_agents import PolicyFile, load
from bonny_agents.arena.luck.judge import NetworkJudge
from bonny_env.policy import AnyPolicy
from bonny_env.support import Arrays, Json
from bonny_train.networks.modules import ModulePolicy
from bonny_train.run.settings.config import Config


class Learner(Protocol):
    """An algorithm with these methods gets a run's folder, checkpoints, measurements, curves and closing matches.

    `train` makes it by calling `learner(config, opponents)`. It reads its own settings from `Config.extra`, and the
    settings of PPO mean what it makes of them. It does not run on Ray.

    Only the learner can obey `vary`, `hold_out`, `init`, `series` and the opponent "past". If the config has one that
    it has not read by the end of its first update, the run stops with an error. `Config.draw_rules` reads the first
    two. With `vary`, its opponents come as names or files, which the envs take as they are.
    """

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        """Play and learn for a moment. Return how many decisions that was, and metrics by name.

        `update` counts the calls from 0, and `done` is the share of the run that is behind it. Both go on where they
        were when a run is resumed. Raise `FloatingPointError` if learning breaks down.
        """

    def policy(self) -> PolicyFile | ModulePolicy:
        """Return how it plays now, as a `PolicyFile` or a `TorchPolicy` that later updates leave alone."""

    def snapshot(self) -> Arrays:
        """Return named numeric arrays with all that `restore` needs. With none, the run cannot be resumed.

        A snapshot is taken about once a second. `arrays_of` makes one from modules and optimisers.
        """

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot. It is called on a learner that has just been made from the same config."""


#: Such as a learner's class. It gets the config, and the policies that `opponents` names, apart from "past".
MakeLearner: TypeAlias = Callable[[Config, list[AnyPolicy]], Learner]


class FrozenPolicy:
    def __init__(self, policy: PolicyFile | ModulePolicy, origin: Json) -> None:
        if not isinstance(policy, PolicyFile | ModulePolicy):
            raise ValueError(
                f"a learner's policy() must give a PolicyFile or a TorchPolicy, not {type(policy).__name__}"
            )
        self._policy, self._origin = policy, origin

    @functools.cached_property
    def player(self) -> Any:
        if not isinstance(self._policy, PolicyFile):
            return self._policy
        is_judge = self.file.architecture["kind"] == "judge"
        return NetworkJudge(self.file, self.file.rules, "judge") if is_judge else load(self.file)

    @functools.cached_property
    def file(self) -> PolicyFile:
        stored = self._policy if isinstance(self._policy, PolicyFile) else self._policy.to_file()
        if not all(np.isfinite(array).all() for array in stored.weights.values()):
            raise FloatingPointError("the weights are NaN or infinite")
        stored.check()
        return dataclasses.replace(stored, origin=self._origin | stored.origin)
