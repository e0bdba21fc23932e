"""Self-play PPO: collect, estimate, update."""
