"""The architectures of stored networks: their weights' shapes, and their forward passes without Torch."""
