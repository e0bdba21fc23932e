"""Modules and optimisers as the named arrays of a checkpoint, and back."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from bonny_env.support import Arrays

Parts = Mapping[str, nn.Module | torch.optim.Optimizer]


def arrays_of(parts: Parts) -> Arrays:
    """Flatten modules and optimisers, such as `{"network": network}`, into named arrays for a checkpoint."""
    tensors: dict[str, Any] = {}
    for name, part in parts.items():
        if isinstance(part, nn.Module):
            tensors |= prefixed(name, part.state_dict())
        else:
            for parameter, state in part.state_dict()["state"].items():
                tensors |= prefixed(f"{name}.{parameter}", state)
    return {name: torch.as_tensor(tensor).cpu().numpy() for name, tensor in tensors.items()}


def load_arrays(parts: Parts, arrays: Arrays) -> None:
    """Fill modules and optimisers from what `arrays_of` gave for them."""

    def tensors(prefix: str) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array.copy()) for name, array in under(prefix, arrays).items()}

    for name, part in parts.items():
        if isinstance(part, nn.Module):
            part.load_state_dict(tensors(name))
        else:
            saved = part.state_dict()
            states = {each: tensors(f"{name}.{each}") for group in saved["param_groups"] for each in group["params"]}
            part.load_state_dict(saved | {"state": {each: state for each, state in states.items() if state}})


def prefixed(prefix: str, values: Mapping[str, object]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
