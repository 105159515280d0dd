"""Compare two models that were fed the same rows."""
