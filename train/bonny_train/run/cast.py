"""The other policies in a run."""

from typing import NamedTuple

from bonny_agents import load
from bonny_env import Policy
from bonny_train.run.config import PAST, Config


class Cast(NamedTuple):
    #: Frozen policies that the learner meets. Its own past is not among them.
    opponents: list[Policy]
    #: Those that it is measured against.
    rivals: list[Policy]

    @classmethod
    def named_in(cls, config: Config) -> "Cast":
        return cls(
            [load(name, config.rules) for name in config.opponents if name != PAST],
            [load(name, config.rules) for name in config.eval_against],
        )
