"""A metric's change, split among the mechanisms that changed. It sees arrays, and no names."""
