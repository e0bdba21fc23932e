"""A learner's policy at one step, in the two forms that a run needs."""

import dataclasses
import functools
from typing import Any

import numpy as np

from bonny_agents import PolicyFile, load
from bonny_agents.arena.judge import NetworkJudge
from bonny_train.networks.modules import TorchPolicy


class FrozenPolicy:
    def __init__(self, policy: PolicyFile | TorchPolicy, origin: dict[str, Any]) -> None:
        if not isinstance(policy, PolicyFile | TorchPolicy):
            raise ValueError(
                f"a learner's policy() must give a PolicyFile or a TorchPolicy, not {type(policy).__name__}"
            )
        self._policy, self._origin = policy, origin

    @functools.cached_property
    def player(self) -> Any:
        if not isinstance(self._policy, PolicyFile):
            return self._policy
        is_judge = self.file.architecture["kind"] == "judge"
        return NetworkJudge(self._policy, self._policy.rules, "judge") if is_judge else load(self._policy)

    @functools.cached_property
    def file(self) -> PolicyFile:
        stored = self._policy if isinstance(self._policy, PolicyFile) else self._policy.to_file()
        if not all(np.isfinite(array).all() for array in stored.weights.values()):
            raise FloatingPointError("the weights are NaN or infinite")
        stored.check()
        return dataclasses.replace(stored, origin=self._origin | stored.origin)
