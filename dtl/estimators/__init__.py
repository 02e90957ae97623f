"""The scikit-learn face of the methods, and the kernels as plain functions."""
