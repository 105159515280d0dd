"""Forecast each number from its past and from the other columns, at its own size."""
