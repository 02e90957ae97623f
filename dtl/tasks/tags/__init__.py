"""Any number of tags for each row."""
