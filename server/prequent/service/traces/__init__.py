"""One measure over time, for a chart: an alert's against what was expected, or any other."""
