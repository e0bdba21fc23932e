"""What the trainer needs from the Torch module of a registered architecture."""

import abc
import pkgutil
from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_env import Rules
from bonny_train.networks.standardized import Standardized


class Trainable(nn.Module, abc.ABC):
    """A subclass is made from the rules, the widths of the hidden layers and the number of value heads."""

    #: What its files state besides `hidden`. It can start only from a file that agrees.
    WIDTHS: ClassVar[dict[str, int]] = {}

    def __init__(self, rules: Rules, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.rules, self.seats, self._widths = rules, rules.num_players, {"hidden": list(hidden), **self.WIDTHS}

    @abc.abstractmethod
    def standardize(self, sample: Tensor) -> None:
        """Centre and scale its inputs, by the mean and the spread of a sample of them."""

    def file_weights(self) -> dict[str, Tensor]:
        """Weights that take raw inputs. A subclass keeps only its first value head."""
        tensors: dict[str, Tensor] = dict(self.named_parameters())
        for name, layer in self.named_modules():
            if isinstance(layer, Standardized):
                tensors[f"{name}.weight"], tensors[f"{name}.bias"] = layer.folded()
        return tensors

    def take_weights(self, stored: PolicyFile) -> None:
        """Compute what a stored network of the same layers does. Every value head starts as the stored one."""
        raise ValueError(f"init: a {type(self).__name__} cannot start from a file")

    def symmetrizer(self) -> Callable[[float], None] | None:
        """What moves its weights at a given rate toward treating rivals alike, if it has use for that."""
        return None

    def to_file(self) -> PolicyFile:
        kind = next(kind for kind in ARCHITECTURES if module_of(kind) is type(self))
        weights = {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.file_weights().items()}
        return PolicyFile(self.rules, {"kind": kind, "activation": "relu", **self._widths}, weights)


def module_of(kind: str) -> Any:
    return pkgutil.resolve_name(ARCHITECTURES[kind].module)
