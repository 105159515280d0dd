"""The simulated stream of `prequent demo`."""
