"""Say which mechanism changed, when and how."""
