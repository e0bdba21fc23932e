"""Anne Bonny's Malediction as a reinforcement-learning environment.

`__init__.pyi` lists the public names. They load on first use, so that reading `Rules` costs no import of Numba.
"""

import lazy_loader

from bonny_env.adapters import registration

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

registration.register()
