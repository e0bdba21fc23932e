"""Tools for writing Numba code: decorators, a disk cache, vector code and threads. They know nothing of the game."""
