"""Long work, and the processes and clusters that it runs on."""
