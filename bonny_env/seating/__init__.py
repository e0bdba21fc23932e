"""Puts policies in seats, keeps their memory, plays forced moves, and asks and checks the policies."""
