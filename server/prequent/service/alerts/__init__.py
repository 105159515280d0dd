"""Stored alerts: their events, what callers do with them, and their delivery."""
