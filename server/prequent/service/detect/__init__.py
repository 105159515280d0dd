"""Anomaly detectors, called once or attached to a stream."""
