"""Bring rows in from brokers and files, each of them once. docs/feeds.md is the manual."""
