"""Searches for a model's graph, and changes to it."""
