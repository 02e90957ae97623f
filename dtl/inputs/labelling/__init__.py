"""Ids and labels: reading, checking and coding them."""
