"""Files to row blocks: tables, labels and pairs."""
