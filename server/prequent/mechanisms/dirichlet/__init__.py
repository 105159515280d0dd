"""Dirichlet tables, and the kernel that scores and learns them."""
