"""Channels, retries, files, and what both ends of a connection agree on."""
