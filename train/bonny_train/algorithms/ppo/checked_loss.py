"""Calls a loss, checks what it returns, and names it where it fails."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from bonny_env.support import checks, code_name, place_of
from bonny_train.algorithms.ppo.loss import Loss
from bonny_train.algorithms.ppo.minibatches import Minibatch
from bonny_train.run.storage.metrics import refuse_taken

#: Among an update's means, that of the loss itself. No metric can have this name.
TOTAL = ""
#: What PPO logs beside the loss's metrics.
_LEARNERS_OWN = ("gradient_norm", "luck_share", "collect_share", "learning_rate", "entropy_weight")


class CheckedLoss:
    """Every fault is a `ValueError`, but for a number that is not finite, which is a `FloatingPointError`."""

    def __init__(self, loss: Loss) -> None:
        self._loss, self._name = loss, f"the loss {code_name(loss)}"
        #: A loss that is a module is trained with the network, and has this name in a checkpoint.
        self.parts = {"loss": loss} if isinstance(loss, nn.Module) else {}

    def __call__(self, batch: Minibatch, outputs: Sequence[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        with self._naming_errors("", batch.hands is None):
            answer: Any = self._loss(batch, outputs)
        if not isinstance(answer, tuple | list) or len(answer) != 2 or not isinstance(answer[1], Mapping):
            raise ValueError(f"{self._name} must return (loss, metrics), with a dict of metrics, not {_kind(answer)}")
        loss, metrics = answer
        if not isinstance(loss, Tensor) or loss.ndim or not loss.is_floating_point():
            raise ValueError(f"{self._name} must give one number, as a tensor of shape (), not {_kind(loss)}")
        with checks.errors_about(self._name):
            refuse_taken(metrics, _LEARNERS_OWN)
        return loss, {name: self._metric(name, value, loss.device) for name, value in metrics.items()}

    def backward(self, loss: Tensor, network: nn.Module) -> None:
        with self._naming_errors(" in its backward pass", False):
            if loss.requires_grad:
                loss.backward()
        if all(parameter.grad is None for parameter in network.parameters()):
            raise ValueError(f"{self._name} gave a number that has no gradient with respect to the network's weights")

    def as_numbers(self, means: Mapping[str, Tensor]) -> dict[str, float]:
        """An update's metrics. Only this waits for the device."""
        numbers = {name: float(mean) for name, mean in means.items()}
        if not math.isfinite(numbers.pop(TOTAL) + numbers["gradient_norm"]):
            raise FloatingPointError(f"{self._name} or its gradient is NaN or infinite")
        for name in (name for name, number in numbers.items() if not math.isfinite(number)):
            raise FloatingPointError(f"the metric {name!r} of {self._name} is NaN or infinite")
        return numbers

    def _metric(self, name: str, value: object, device: torch.device) -> Tensor:
        if not (isinstance(value, Real) or (isinstance(value, Tensor) and value.ndim == 0)):
            raise ValueError(f"{self._name} must give one number as its metric {name!r}, not {_kind(value)}")
        return torch.as_tensor(value, dtype=torch.float32, device=device)

    @contextlib.contextmanager
    def _naming_errors(self, when: str, lacks_hands: bool) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"raised {type(error).__name__}{when or place_of(error, __file__)}: {error}"
            hint = " (batch.hands is None without keep_hands)" if lacks_hands and "NoneType" in str(error) else ""
            raise ValueError(f"{self._name} {cause}{hint}") from error


def _kind(value: object) -> str:
    return (
        f"a tensor of {value.dtype} and shape {tuple(value.shape)}"
        if isinstance(value, Tensor)
        else checks.shown(value)
    )
