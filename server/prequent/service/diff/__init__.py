"""Diffs of two tables that a caller sends, or of two windows of a model's stream."""
