"""Text, art and pictures. All work from a view, so none can show a hidden card."""
