"""How networks are made: self-play, best responses and checkpoints. Needs the [train] extra.

`Config` needs none, and for `RunRecorder` and `draw_curves` the [jax] extra will do.
`__init__.pyi` lists the public names, which load on first use.
"""

import lazy_loader

from bonny_env.support import extras

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = extras.needs_extra("train")(_load)
