"""How one game lies in memory: its position, its rules and its last events."""
