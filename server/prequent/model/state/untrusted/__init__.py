"""Check a snapshot that nobody has vouched for. Kernels check no bounds, so this must."""
