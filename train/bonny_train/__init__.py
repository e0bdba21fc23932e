"""How networks are made: self-play, best responses and checkpoints. Needs the [train] extra, except for `Config`."""

from typing import TYPE_CHECKING

from bonny_env.lazy import lazy_names

if TYPE_CHECKING:
    from bonny_train.best_response import Exploitation, exploit
    from bonny_train.config import Config
    from bonny_train.monitor import Progress
    from bonny_train.network import TorchPolicy, load_module
    from bonny_train.training import Run, stored_config, train

__all__ = [
    "Config",
    "Exploitation",
    "Progress",
    "Run",
    "TorchPolicy",
    "exploit",
    "load_module",
    "stored_config",
    "train",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "best_response": ["Exploitation", "exploit"],
        "config": ["Config"],
        "monitor": ["Progress"],
        "network": ["TorchPolicy", "load_module"],
        "training": ["Run", "stored_config", "train"],
    },
    extra="train",
)
