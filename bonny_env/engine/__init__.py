"""The rules, as Numba functions over NumPy records. Private: nothing here checks its input.

This module is the engine's one door, and `__init__.pyi` lists what it offers. Those names load on
first use, so that reading a layout costs no import of Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
