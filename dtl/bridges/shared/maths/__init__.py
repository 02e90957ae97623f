"""The tests and matches of shared features, on arrays."""
