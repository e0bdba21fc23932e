"""What every algorithm shares: the config, the folder, the loop, the monitor, signals and Ray."""
