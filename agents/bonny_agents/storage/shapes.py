"""The weights that each kind of stored network has."""

from typing import Any

import numpy as np

from bonny_env import actions, observation
from bonny_env.components import MAX_PLAYERS
from bonny_env.history import EVENT_SIZE
from bonny_env.support import checks

KINDS = ("mlp", "symmetric", "gru", "judge")
ACTIVATIONS = ("relu", "tanh")
MAX_LAYERS = 32
MAX_WIDTH = 2**16

#: An observation is the turn and the observer's own seat, and then a block for each rival.
OWN_SIZE = observation.used_size(1)
SEAT_SIZE = observation.used_size(2) - OWN_SIZE
PLACE_SIZE = 3
#: The actions that aim at each rival, and those that concern none.
AIMED = np.array([[i for i, move in enumerate(actions.MOVES) if move.target == k] for k in range(1, MAX_PLAYERS)])
PLAIN = np.setdiff1d(range(actions.NUM_ACTIONS), [*AIMED.flat, actions.ROTATE_NEXT, actions.ROTATE_PREVIOUS])

Shapes = dict[str, tuple[int, ...]]


def check_network(architecture: dict[str, Any], weights: dict[str, Any]) -> None:
    for name, wanted in _shapes(architecture, "value.weight" in weights).items():
        array = weights.get(name)
        if array is None or array.shape != wanted or array.dtype != np.float32:
            raise ValueError(f"{name} must be float32 of shape {checks.shown(wanted)}")
        if not (np.abs(array) < 1e6).all():
            raise ValueError(f"{name} has numbers that are not finite, or absurdly large")


def _shapes(architecture: dict[str, Any], has_value: bool) -> Shapes:
    kind, hidden = architecture["kind"], architecture.get("hidden")
    if architecture.get("activation") not in ACTIVATIONS:
        raise ValueError(f"its activation must be one of {ACTIVATIONS}")
    if not isinstance(hidden, list) or len(hidden) > MAX_LAYERS:
        raise ValueError(f"its hidden layers must be a list of at most {MAX_LAYERS} widths")

    def width(key: str) -> int:
        return checks.whole_number(key, architecture.get(key), 1, MAX_WIDTH)

    if kind == "judge":
        seats = checks.whole_number("seats", architecture.get("seats"), 2, MAX_PLAYERS)
        return _trunk(width("inputs"), hidden) | _layer("value", seats, [width("inputs"), *hidden][-1])
    if kind == "symmetric":
        return _symmetric(hidden, width("rival"))
    last = [observation.SIZE, *hidden][-1]
    shapes = _trunk(observation.SIZE, hidden) | _layer("policy", actions.NUM_ACTIONS, last)
    if has_value:
        shapes |= _layer("value", MAX_PLAYERS, last)
    if kind == "gru":
        first = checks.whole_number("the first hidden width", [*hidden, 0][0], 1, MAX_WIDTH)
        shapes |= _memory(first, width("events"), width("memory"))
    return shapes


def _layer(name: str, outputs: int, inputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def _trunk(inputs: int, hidden: list[int]) -> Shapes:
    shapes: Shapes = {}
    for index, (before, width) in enumerate(zip([inputs, *hidden], hidden, strict=False)):
        shapes |= _layer(f"hidden.{index}", width, before)
    return shapes


def _symmetric(hidden: list[int], rival: int) -> Shapes:
    last = [OWN_SIZE + rival, *hidden][-1]
    return {
        **_layer("rival", rival, SEAT_SIZE),
        "place.weight": (rival, PLACE_SIZE),
        **_trunk(OWN_SIZE + rival, hidden),
        **_layer("policy", len(PLAIN), last),
        **_layer("value", 1, last),
        **_layer("context", rival, last),
        "target.weight": (rival, rival),
        **_layer("aim", AIMED.shape[1] + 1, rival),
        **_layer("threat", 1, rival),
    }


def _memory(first: int, events: int, memory: int) -> Shapes:
    """What a recurrent network has beyond an MLP whose first hidden layer is this wide. `memory.*` is as in Torch."""
    gates = 3 * memory
    return {
        **{"events.weight": (events, 2 * EVENT_SIZE), "events.bias": (events,), "news.weight": (first, events)},
        **{"memory.weight_ih_l0": (gates, first), "memory.weight_hh_l0": (gates, memory)},
        **{"memory.bias_ih_l0": (gates,), "memory.bias_hh_l0": (gates,), "recall.weight": (first, memory)},
    }
