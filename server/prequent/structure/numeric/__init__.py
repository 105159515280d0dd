"""The score by which a model's own search links columns of numbers."""
