"""The judge, and the luck that it measures."""
