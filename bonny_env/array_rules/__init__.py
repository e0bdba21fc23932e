"""The rules without branches, for many games at once. They run in NumPy, in JAX and as the batch's vector code.

Each number of a game is an array with an entry for every game. Where the scalar rules have an `if`, a function here
takes a mask, and changes only the games in which that is set. Tests hold the two forms equal, bit for bit.
"""
