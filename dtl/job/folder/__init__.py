"""A run's folder: its status, its outputs and the sheets that people fill in."""
