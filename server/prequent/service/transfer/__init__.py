"""Exports, imports and merges of whole models."""
