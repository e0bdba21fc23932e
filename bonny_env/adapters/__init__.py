"""Bonny for Gymnasium, Stable-Baselines3 and OpenSpiel. Each module imports its framework."""

from bonny_env.lazy import lazy_names

__all__ = ["gymnasium", "openspiel", "sb3"]

__getattr__, __dir__ = lazy_names(__name__, {name: [] for name in __all__})
