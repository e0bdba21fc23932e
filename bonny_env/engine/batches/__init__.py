"""Many games in play, stepped by the scalar rules or by vector code."""
