"""Writes what a seat sees, in each form of observation, and reads it back."""
