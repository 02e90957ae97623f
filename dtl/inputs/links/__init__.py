"""What the user knows of how two tables correspond: pairs, a corpus or a dictionary."""
