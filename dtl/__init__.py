"""Transfer learning between different feature spaces, as a Dask batch job."""
