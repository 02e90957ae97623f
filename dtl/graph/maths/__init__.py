"""The graph's mathematics: arrays in, arrays out."""
