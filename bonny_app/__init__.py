"""What a person runs: the `bonny` command and the browser table."""
