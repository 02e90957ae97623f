"""Measurements beside peers. Run each as `python -m benchmarks.NAME --data FOLDER`."""
