"""Bonny for other frameworks. Each module imports its own, and holds no rule and no seating."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["gymnasium", "openspiel", "sb3"])
