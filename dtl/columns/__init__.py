"""Which columns of a source and the target are linked, and an account of each column."""
