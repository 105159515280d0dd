"""A method for each call of the .proto, grouped by topic."""
