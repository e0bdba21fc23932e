"""This package has the game of Anne Bonny's Malediction, and the envs in which agents play it.

An env's rules and keywords are fixed when it is made, with four exceptions:

- `set_opponents` replaces the opponents at once, even in games under way.
- An assignment to `opponent_share` holds for the games that start afterwards.
- An assignment to `render_mode` holds at once.
- An assignment to the parallel env's `max_cycles` holds from the next `reset`.

Assigning any other setting raises `AttributeError`, also through `set_wrapper_attr` and the `set_attr` of Bonny's and
Gymnasium's vector envs. Naming one in the options of `reset` raises `ValueError`, while options that mean nothing to
Bonny pass. Bonny never sees what is assigned to a wrapper, as by the `set_attr` of SB3's `DummyVecEnv`, so assign to
`env.unwrapped`. A subclass of your own may use any name but `rules` and the number of games.

In a batch with a list of rules, an array by seat has a column for each seat of the largest table, and is 0 for a seat
that a row lacks. A seat that you name for all rows must exist at every table.
"""

import lazy_loader

from bonny_env.adapters import registration

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

registration.register()
