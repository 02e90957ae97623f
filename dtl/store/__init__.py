"""The only importer of zarr: formats, completion marks and fingerprints."""
