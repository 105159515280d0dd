"""Tests for change. Each reads blocks of rows, and gives findings."""
