"""Positions, replays and snapshots as data, and reading and writing a file."""
