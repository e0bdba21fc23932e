"""What a run needs from an algorithm. The run does the rest: its folder, checkpoints, measurements and signals."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from bonny_agents import PolicyFile
from bonny_agents.storage.tensor_file import Arrays
from bonny_env.policy import AnyPolicy
from bonny_train.networks.modules import TorchPolicy
from bonny_train.run.config import Config


class Learner(Protocol):
    """An algorithm, as a run sees it."""

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        """Play and learn for a moment. Returns how many decisions that was, and metrics by name.

        `update` counts the calls from 0, and `done` is the share of the run that is behind it. Both go on
        where they were when a run is resumed. Raise `FloatingPointError` if learning breaks down.
        """

    def policy(self) -> PolicyFile | TorchPolicy:
        """How it plays now. Later updates must leave that as it is."""

    def snapshot(self) -> Arrays:
        """Named numeric arrays with all that `restore` needs. With none, the run cannot be resumed."""

    def restore(self, arrays: Arrays) -> None:
        """On a learner that has just been made from the same config."""


#: Such as a learner's class. It gets the config, and the policies that `opponents` names, apart from "past".
MakeLearner: TypeAlias = Callable[[Config, list[AnyPolicy]], Learner]
