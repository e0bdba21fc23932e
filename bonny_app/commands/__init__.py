"""One module for each group of subcommands. They import the library only when they run."""
