"""Formats that hold numbers alone, with their labels and feature names inside or beside them."""
