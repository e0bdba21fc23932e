"""The game as numbers: the layout of an observation, the tables of its encoders, and the rules as features."""
