"""What only the command line opens: folders and databases."""
