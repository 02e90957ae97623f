"""Runs block tasks on Dask, and keeps what they return."""
