"""Watch which fields the rows have, and of what types. It outlasts any one design."""
