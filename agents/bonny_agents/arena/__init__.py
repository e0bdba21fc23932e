"""Matches and tournaments, with honest intervals."""
