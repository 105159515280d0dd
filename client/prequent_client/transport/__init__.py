"""Channels, retries and once-only delivery."""
