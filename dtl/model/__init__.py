"""The fitted state, which scores new rows."""
