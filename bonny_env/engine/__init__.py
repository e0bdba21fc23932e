"""The compiled rules, and the only code that knows how a game lies in memory. Nothing here checks its input.

Other modules import from this one alone, and `__init__.pyi` lists what it offers. Those names load on first use,
so that reading an observation's fields costs no import of Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
