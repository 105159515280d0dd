"""Look at a model's columns and graph again as rows go on, and change them where it pays."""
