"""Detectors. Those that need scikit-learn or SciPy import it when they are fitted."""
