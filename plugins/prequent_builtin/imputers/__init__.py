"""Ways to fill blank cells."""
