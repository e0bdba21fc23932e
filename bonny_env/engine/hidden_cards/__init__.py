"""Determinization: deals anew the cards that a seat cannot see."""
