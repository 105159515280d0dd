"""Each model's writer: from a batch to its commit and its reply."""
