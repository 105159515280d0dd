"""Compare a settings file with a server, and list the steps that make the server match it."""
