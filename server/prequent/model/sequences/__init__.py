"""Whole sequences under a hidden Markov model: filtering, smoothing, paths and Baum-Welch."""
