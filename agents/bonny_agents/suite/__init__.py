"""The benchmark: a frozen suite of tasks, and a policy's gaps to their references."""
