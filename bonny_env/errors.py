"""The errors that callers may want to tell apart."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class IllegalActionError(ValueError):
    """The rules do not allow this action now. The game is as it was."""


class PolicyError(ValueError):
    """A policy raised, or answered with something other than legal actions."""

    #: If it failed at a move, it was given this observation, without the batch's axis.
    observation: "NDArray[np.float32] | None" = None
    #: It was given this mask with that observation.
    action_mask: "NDArray[np.bool_] | None" = None


class FileInUseError(PermissionError):
    """A file could not be replaced. On Windows that happens while another process has it open."""


class RulesMismatchWarning(UserWarning):
    """A policy is playing under rules other than those that it was trained or made for."""


class UnsavedWarning(UserWarning):
    """A side output, such as a replay, a chart or a metric, could not be written. The result itself is whole.

    A command prints its result all the same, and then ends with status 2.
    """


class MissingExtraError(ImportError):
    """A feature needs packages from an extra that is not installed."""
