"""Adam, and Muon for the hidden layers."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal, so that rare directions learn as fast as common ones.

    Torch has its own, but that one works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: object = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is not None:
                    average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
                    average.lerp_(matrix.grad, 1 - group["momentum"])
                    direction = _orthogonal(matrix.grad.lerp(average, group["momentum"]))
                    # At this size an entry moves about as far as under Adam, so one learning rate serves both.
                    matrix.add_(direction, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1, with Keller Jordan's coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x


def set_learning_rate(optimizers: Iterable[torch.optim.Optimizer], rate: float) -> None:
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = rate


def by_name(optimizers: Iterable[torch.optim.Optimizer]) -> dict[str, torch.optim.Optimizer]:
    """As a checkpoint knows them."""
    return {f"optimizer.{index}": optimizer for index, optimizer in enumerate(optimizers)}


def optimizers(network: nn.Module, kind: str, learning_rate: float) -> list[torch.optim.Optimizer]:
    """Muon takes the matrices whose names begin with "hidden", and Adam all the rest."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        is_hidden = kind == "muon" and name.startswith("hidden") and parameter.ndim == 2
        (matrices if is_hidden else others).append(parameter)
    adam = torch.optim.Adam(others, learning_rate, fused=True)
    return [adam, Muon(matrices, learning_rate)] if matrices else [adam]
