"""What a run was, beyond its config: its learner, and any network or loss of the user's own."""

import hashlib
import inspect
import re
from typing import TYPE_CHECKING, Any

from bonny_agents import PolicyFile
from bonny_env.support import callables

if TYPE_CHECKING:
    from torch import nn

#: The parts of a method that cannot change when its run is resumed, with their names in an error. How
#: Torch prints a module can.
FIXED = {"learner": "learner", "layers": "network", "loss": "loss"}
Method = dict[str, str]


def method_of(name: str, own_learner: object, network: "nn.Module | None", own_loss: object = None) -> Method:
    method = {"learner": name}
    if own_loss is not None:
        described = _named(callables.name_of(own_loss), callables.describe(own_loss))
        method["loss"] = str(getattr(own_loss, "recorded_as", described))
    if own_learner is not None and not inspect.isclass(own_learner):  # its name does not say what it makes
        method["learner"] = _named(name, callables.describe(own_learner))
    if network is not None:
        kind, layers = type(network).__qualname__, [type(each).__name__ for each in network.modules()]
        shapes = [tuple(each.shape) for each in network.state_dict().values()]
        method["network"] = _named(kind, re.sub(r" at 0x\w+", "", repr(network)) + repr(shapes))
        method["layers"] = _named(kind, repr([layers, shapes]))
    return method


def method_shown_by(policy: PolicyFile) -> Method:
    """For a run that did not record its own."""
    method = {"learner": str(policy.origin.get("algo", "unknown"))}
    if policy.architecture["kind"] == "torch":
        shapes: Any = sorted((name, array.shape) for name, array in policy.weights.items())
        method["network"] = _named(str(policy.architecture.get("class")), repr(shapes))
    return method


def _named(name: str, description: str) -> str:
    return f"{name} #{hashlib.sha256(description.encode()).hexdigest()[:6]}"
