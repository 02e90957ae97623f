"""Dask graphs over stored blocks; the mathematics is in numerics and solvers."""
