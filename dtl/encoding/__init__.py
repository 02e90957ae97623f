"""Raw rows to numbers, the same at fit and at predict."""
