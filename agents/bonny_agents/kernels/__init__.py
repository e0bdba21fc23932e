"""The compiled parts of the bots, the search and the arena. Private: nothing here checks its input."""
