"""The errors that callers may want to tell apart."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class IllegalActionError(ValueError):
    """An action that the rules do not allow now. The game is as it was."""


class PolicyError(ValueError):
    """A policy raised, or answered with something other than legal actions."""

    #: Where it failed at a move, what it was given there, without the batch's axis.
    observation: "NDArray[np.float32] | None" = None
    action_mask: "NDArray[np.bool_] | None" = None


class RulesMismatchWarning(UserWarning):
    """A policy is playing under rules other than those that it was trained or made for."""


class MissingExtraError(ImportError):
    """A feature needs packages from an extra that is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is missing. Install the [{extra}] extra: pip install ".[{extra}]" in a clone of bonny-env'
        ) from error
