"""Tools for writing Numba code: decorators, a disk cache and vector instructions. They know nothing of the game."""
