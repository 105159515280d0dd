"""Filling blank cells: what imputers are given and give back, and the report on blanks."""
