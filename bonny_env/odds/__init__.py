"""Exact odds of one turn's throws. The bots, the solver and the dice's control variate use them."""
