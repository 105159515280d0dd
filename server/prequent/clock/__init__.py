"""Sums of the rows in periods of event time, and what they show."""
