"""A run's settings: `Config`, its TOML file and the checks of its values."""
