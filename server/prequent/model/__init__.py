"""One model in memory: its parts, its versions and its stored state."""
