"""Positions and snapshots as data."""
