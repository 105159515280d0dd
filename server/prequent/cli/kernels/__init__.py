"""Compile kernels before their first use, on all cores."""
