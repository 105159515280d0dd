"""The rows that a model's log retains."""
