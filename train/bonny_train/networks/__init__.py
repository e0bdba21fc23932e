"""The Torch modules, and their way to and from policy files."""
