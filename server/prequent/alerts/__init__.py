"""Turn findings into few alerts, and follow each until it settles."""
