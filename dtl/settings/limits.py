"""The largest input that dtl takes. docs/inputs.md states the same figures."""

MAX_ROWS = 50_000_000
MAX_PAIRS = 50_000_000
MAX_FEATURES = 5_000_000
MAX_CLASSES = 1_000
MAX_CELL_BYTES = 10_000_000
MAX_JSON_ARRAY_BYTES = 200_000_000  # it is read whole, and takes several times this in memory
MAX_MAGNITUDE = 1e38  # single precision ends just above it
MAX_SOURCES = 64
MAX_BATCHES = 64  # of one table
