"""What the forward passes share. They use only the array API standard, so they run in NumPy and in JAX alike."""

import abc
import functools
import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from bonny_env import Rules, observation as observations
from bonny_env.compiler import kernel, rows_from
from bonny_env.support import Array, Json, checks, plain

MAX_LAYERS, MAX_WIDTH = 32, 2**16
ACTIVATIONS = ("relu", "tanh")
#: A network that learned a range of rules has this layer, from `rule_features` into its first hidden layer.
RULES_LAYER = "hidden_rules"

#: An array of any namespace.
Tensor: TypeAlias = Any
Shapes: TypeAlias = dict[str, tuple[int, ...]]


class Network(abc.ABC):
    """A policy file's network under some rules, with its weights as arrays of the namespace `xp`.

    If it has a `RULES_LAYER`, its observations may be followed by each row's own `rule_features`.
    """

    def __init__(self, architecture: Json, weights: dict[str, Array], rules: Rules, xp: Any) -> None:
        self.weights = {name: xp.asarray(array.T.copy()) for name, array in (weights | folded(weights, rules)).items()}
        self.takes_rule_features = f"{RULES_LAYER}.weight" in weights
        self._features = xp.asarray(observations.rule_features(rules))
        self.seats, self._is_relu = rules.num_players, architecture["activation"] == "relu"
        self._used = observations.used_size(self.seats)
        self.hidden = [f"hidden.{index}" for index in range(len(architecture["hidden"]))]

    @classmethod
    def check(cls, architecture: Mapping[str, object], weights: Mapping[str, Array]) -> None:
        """Raise `ValueError` unless the weights are those that the architecture needs."""
        hidden = architecture.get("hidden")
        if architecture.get("activation") not in ACTIVATIONS:
            raise ValueError(f"its activation must be one of {ACTIVATIONS}")
        if not isinstance(hidden, list) or len(hidden) > MAX_LAYERS:
            raise ValueError(f"its hidden layers must be a list of at most {MAX_LAYERS} widths")
        shapes = cls.shapes(architecture, "value.weight" in weights)
        if any(name.startswith(RULES_LAYER) for name in weights):
            shapes |= layer_shapes(RULES_LAYER, first_width(architecture), observations.RULES_SIZE)
        for name, wanted in shapes.items():
            array = weights.get(name)
            if array is None or array.shape != wanted or array.dtype != np.float32:
                raise ValueError(f"{name} must be float32 of shape {checks.shown(wanted)}")
            if not (np.abs(array) < 1e6).all():
                raise ValueError(f"{name} has numbers that are not finite, or absurdly large")

    @classmethod
    @abc.abstractmethod
    def shapes(cls, architecture: Mapping[str, object], has_value: bool) -> Shapes:
        """Of the weights in a file, by their names. A matrix is (outputs, inputs), as in Torch."""

    def seated(self, observation: Tensor) -> Tensor:
        """Observations without their empty seats."""
        longer = observations.SIZE + observations.RULES_SIZE * self.takes_rule_features
        return self.checked("float observations", observation, observations.SIZE, longer)[:, : self._used]

    def checked(self, what: str, inputs: Tensor, *sizes: int) -> Tensor:
        if inputs.ndim != 2 or inputs.shape[1] not in sizes:
            raise ValueError(f"this network takes {what} of shape (B, {sizes[0]}), not {inputs.shape}")
        return inputs

    def first_product(self, x: Tensor, observation: Tensor) -> Tensor:
        """The first hidden layer without its bias, and corrected for the rows' own rules if they state them."""
        y = self.product(self.hidden[0], x)
        if observation.shape[1] > observations.SIZE:
            y += self.product(RULES_LAYER, observation[:, observations.SIZE :] - self._features)
        return y

    def trunk(self, x: Tensor, observation: Tensor) -> Tensor:
        """All hidden layers."""
        if not self.hidden:
            return x
        first = self.activate(self.first_product(x, observation), self.weights["hidden.0.bias"])
        return self.through(self.hidden[1:], first)

    def product(self, name: str, x: Tensor) -> Tensor:
        """A layer without its bias. Inputs that `x` leaves out at the end count as 0."""
        return x @ self.weights[f"{name}.weight"][: x.shape[1], :]

    def linear(self, name: str, x: Tensor) -> Tensor:
        y = self.product(name, x)
        y += self.weights[f"{name}.bias"]
        return y

    def activate(self, x: Tensor, bias: Tensor) -> Tensor:
        """It may overwrite `x`."""
        return relu_of_sum(x, bias) if self._is_relu else x.__array_namespace__().tanh(x + bias)

    def through(self, layers: list[str], x: Tensor) -> Tensor:
        for name in layers:
            x = self.activate(self.product(name, x), self.weights[f"{name}.bias"])
        return x


def folded(weights: dict[str, Array], rules: Rules) -> dict[str, Array]:
    """The weights of the ordinary network for these rules: what their features add is part of the first bias."""
    if f"{RULES_LAYER}.weight" not in weights:
        return weights
    added = weights[f"{RULES_LAYER}.weight"] @ observations.rule_features(rules) + weights[f"{RULES_LAYER}.bias"]
    others = {name: array for name, array in weights.items() if not name.startswith(RULES_LAYER)}
    return others | {"hidden.0.bias": weights["hidden.0.bias"] + added}


def first_width(architecture: Mapping[str, Any]) -> int:
    return checks.whole_number("the first hidden width", [*architecture["hidden"], 0][0], 1, MAX_WIDTH)


def width(architecture: Mapping[str, object], key: str) -> int:
    return checks.whole_number(key, architecture.get(key), 1, MAX_WIDTH)


def layer_shapes(name: str, outputs: int, inputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def trunk_shapes(inputs: int, hidden: list[int], heads: Mapping[str, int]) -> Shapes:
    """Those of the hidden layers, and of heads of these widths that read the last."""
    widths = [inputs, *hidden]
    layers = [(f"hidden.{index}", after, before) for index, (before, after) in enumerate(itertools.pairwise(widths))]
    layers += [(name, outputs, widths[-1]) for name, outputs in heads.items()]
    return {name: shape for layer in layers for name, shape in layer_shapes(*layer).items()}


@functools.singledispatch
def relu_of_sum(x: Tensor, bias: Tensor) -> Tensor:
    xp = x.__array_namespace__()
    return xp.maximum(x + bias, xp.zeros_like(bias))


@relu_of_sum.register
def _(x: np.ndarray, bias: Array) -> Array:
    """NumPy fuses nothing, so for it this is one compiled pass, in place."""
    _add_and_rectify(x, plain(bias, np.float32))
    return x


@kernel
def _add_and_rectify(x: Array, bias: Array) -> None:
    for row in rows_from(0, len(x)):
        for column in rows_from(0, len(bias)):
            x[row, column] = max(x[row, column] + bias[column], np.float32(0))
