"""Policy files, and the shipped weights."""
