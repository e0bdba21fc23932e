"""What a run was, beyond its config: its learner, and any network or loss of the user's own."""

import hashlib
import inspect
import re
from typing import TYPE_CHECKING, Any

from bonny_agents import PolicyFile
from bonny_env.support import callables
from bonny_train.run.fingerprint import describe

if TYPE_CHECKING:
    from torch import nn

#: The parts of a method that cannot change when its run is resumed, each with the part that names it in an error.
#: How Torch prints a module can change.
_FIXED = {"learner": "learner", "layers": "network", "code": "network", "loss": "loss"}
#: The name of the learner that `exploit` uses for more than one seat.
COALITION = "ppo for a coalition"
Method = dict[str, str]


def method_of(name: str, own_learner: object, network: "nn.Module | None", own_loss: object = None) -> Method:
    method = {"learner": name}
    if own_learner is not None and not inspect.isclass(own_learner):  # its name does not say what it makes
        method["learner"] = _fingerprint(own_learner, name, describe(own_learner))
    if network is not None:
        kind, layers = type(network).__qualname__, [type(each).__name__ for each in network.modules()]
        shapes = [tuple(each.shape) for each in network.state_dict().values()]
        code = describe(tuple(each for each in network.modules() if not type(each).__module__.startswith("torch.")))
        method["network"] = _named(kind, re.sub(r" at 0x\w+", "", repr(network)) + repr(shapes) + code)
        method["layers"], method["code"] = _named(kind, repr([layers, shapes])), _fingerprint(network, kind, code)
    if own_loss is not None:
        method["loss"] = _fingerprint(own_loss, callables.name_of(own_loss), describe(own_loss))
    return method


def refuse_another_method(recorded: Method, now: Method) -> None:
    """An older run has recorded nothing, or not its network's code."""
    changed = [key for key in _FIXED if recorded.get(key) != now.get(key) and (key != "code" or key in recorded)]
    if not recorded or not changed:
        return
    others = (
        f"another {part} ({recorded.get(part, 'the usual')})"
        for part in dict.fromkeys(map(_FIXED.__getitem__, changed))
    )
    message = f"this run began with {' and '.join(others)}: resume it with the same"
    for key in (key for key in changed if "#" in recorded.get(key, "") and key in now and "layers" not in changed):
        message += f". If this is that {_FIXED[key]}, corrected, set its attribute recorded_as to {recorded[key]!r}"
    raise ValueError(message)


def method_shown_by(policy: PolicyFile) -> Method:
    """For a run that did not record its own."""
    method = {"learner": str(policy.origin.get("algo", "unknown"))}
    if policy.architecture["kind"] == "torch":
        shapes: Any = sorted((name, array.shape) for name, array in policy.weights.items())
        method["network"] = _named(str(policy.architecture.get("class")), repr(shapes))
    return method


def _fingerprint(own: object, name: str, description: str) -> str:
    return str(getattr(own, "recorded_as", _named(name, description)))


def _named(name: str, description: str) -> str:
    return f"{name} #{hashlib.sha256(description.encode()).hexdigest()[:6]}"
