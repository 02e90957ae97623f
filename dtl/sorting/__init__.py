"""Kernelized sorting: which feature of one domain is which feature of the other."""
