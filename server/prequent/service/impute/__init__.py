"""Filling blank cells."""
