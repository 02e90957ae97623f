"""Blocks of raw rows to matrices, the same in fitting and in prediction."""
