"""Turn raw rows into state codes, under one version of a model's columns and graph."""
