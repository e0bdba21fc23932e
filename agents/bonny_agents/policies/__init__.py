"""Bots, search and networks, and loading them by name."""
