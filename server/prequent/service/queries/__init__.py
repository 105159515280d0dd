"""Reads of a model. None of them learns."""
