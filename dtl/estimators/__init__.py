"""The scikit-learn estimators, and the numerical kernels as plain functions."""
