"""Between the rows that callers have and the messages that carry them."""
