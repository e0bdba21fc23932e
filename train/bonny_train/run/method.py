"""What a run was beyond its config: the names of its learner and of the user's own code, and what it started from."""

from bonny_agents.storage.policy_file import OWN_MODULE, PolicyFile
from bonny_env.support import code_name, has_name

#: The name of the learner that `exploit` uses for more than one seat.
COALITION = "ppo for a coalition"
#: The parts that can be the user's code.
CODE = ("learner", "network", "loss")
_OUR_LEARNERS = ("ppo", "sb3", "judge", COALITION)
Method = dict[str, str]


def method_of(learner: str, own_code: dict[str, object], init: PolicyFile | None) -> Method:
    """`own_code` has those of the parts in `CODE` that the user gave."""
    method = {"learner": learner} | {part: code_name(code) for part, code in own_code.items()}
    if own_code:
        method["own_code"] = ", ".join(own_code)
    if init is not None:
        method["init"] = init.digest()
    return method


def has_own_code(method: Method) -> bool:
    return method.get("learner") not in _OUR_LEARNERS or bool({"own_code", "network", "loss"} & method.keys())


def refuse_another_method(recorded: Method, learner: str, own_code: dict[str, object]) -> None:
    """Raise `ValueError` unless the code has the recorded names."""
    for part in (part for part in CODE if part in recorded or part in own_code):
        name = recorded.get(part, "the usual")
        if not (has_name(own_code[part], name) if part in own_code else (part, name) == ("learner", learner)):
            how = f"{part}=" if part == "learner" else f"{part}= or --{part}"
            raise ValueError(f"this run began with another {part} ({name}): resume it with the same, as {how}")


def method_shown_by(policy: PolicyFile) -> Method:
    """For a run that did not record its own."""
    method = {"learner": str(policy.origin.get("algo", "unknown"))}
    if policy.architecture["kind"] == OWN_MODULE:
        method["network"] = str(policy.architecture.get("class"))
    return method
