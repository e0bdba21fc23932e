from . import (
    actions as actions,
    bonny_v0 as bonny_v0,
    components as components,
    history as history,
    observation as observation,
)
from .batch import BatchEnv as BatchEnv, BatchStep as BatchStep
from .errors import (
    IllegalActionError as IllegalActionError,
    MissingExtraError as MissingExtraError,
    PolicyError as PolicyError,
    UnsavedWarning as UnsavedWarning,
)
from .game import Game as Game
from .history import Event as Event
from .policy import (
    MemoryPolicy as MemoryPolicy,
    Policy as Policy,
    PolicyInfo as PolicyInfo,
    StochasticPolicy as StochasticPolicy,
    ValuePolicy as ValuePolicy,
)
from .replay import Replay as Replay
from .rule_range import RuleRange as RuleRange
from .rules import Rules as Rules
from .seating.self_play import Decisions as Decisions, SelfPlayEnv as SelfPlayEnv, StepResult as StepResult
from .seating.transitions import Choices as Choices, TransitionEnv as TransitionEnv, Transitions as Transitions

__version__: str
