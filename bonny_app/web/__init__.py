"""The browser table. Its routes are private."""
