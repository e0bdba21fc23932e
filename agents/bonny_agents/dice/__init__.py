"""The odds of rerolls, and the exact solution of the game without cards."""
