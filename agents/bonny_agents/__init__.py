"""This package has the shipped policies, and the arena and the benchmark that rate any policy. It needs no Torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
