"""Argument checks, threads and extras. Nothing here knows the game."""
