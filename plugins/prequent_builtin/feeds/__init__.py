"""The built-in feeds."""
