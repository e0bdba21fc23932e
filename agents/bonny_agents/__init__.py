"""Who plays, and how well: bots, search, trained networks, the exact solver and the arena.

`__init__.pyi` lists the public names, which load on first use.
"""

import lazy_loader

from bonny_env.support import moved

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

moved.forward(
    __name__,
    {name: f"policies.{name}" for name in ("bots", "loading", "network", "search")}
    | {"policy_file": "storage.policy_file"},
)
