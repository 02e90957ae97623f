"""What each column holds, and which part it plays."""
