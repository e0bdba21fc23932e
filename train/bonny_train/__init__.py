"""This package has the trainer: self-play, best responses and the runs that they leave. It needs the [train] extra.

`Config` needs no extra, and for `RunRecorder` and `draw_curves` the [jax] extra will do.
"""

import lazy_loader

from bonny_env.support import extras

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = extras.needs_extra("train")(_load)
