"""Lets a Torch module play without dropout or batch statistics, and imports no Torch for that."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Protocol


class Module(Protocol):
    training: bool

    def modules(self) -> Iterable["Module"]: ...

    def train(self, mode: bool = True) -> object: ...


@contextlib.contextmanager
def eval_mode(module: Module) -> Iterator[None]:
    """Afterwards, each of its parts has the mode that it had."""
    modes = [(part, part.training) for part in module.modules()]  # a parent comes before its children
    if any(is_training for _, is_training in modes):
        module.train(False)
    try:
        yield
    finally:
        for part, is_training in modes:
            if part.training != is_training:
                part.train(is_training)
