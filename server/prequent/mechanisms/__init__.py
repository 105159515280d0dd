"""What forecasts a column from its parents, and then learns from the row."""
