"""The rules for one game at a time, written to read like the rulebook."""
