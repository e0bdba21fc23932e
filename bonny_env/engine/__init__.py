"""The rules, as Numba functions over NumPy records. Private: nothing here checks its input."""
