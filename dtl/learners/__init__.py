"""What turns evidence into scores for every row."""
