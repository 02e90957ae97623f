"""Bridges through what both tables have: columns, spellings, a dictionary or an encoder."""
