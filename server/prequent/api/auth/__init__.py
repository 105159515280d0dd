"""Who may connect, and who may make each call."""
