"""Why two tables differ: the mechanisms that changed, and each one's part in a metric's move."""
