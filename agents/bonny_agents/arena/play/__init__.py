"""Plays deals and counts what happens, in this process, on Ray or through a journal."""
