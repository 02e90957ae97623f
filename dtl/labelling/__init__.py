"""`dtl label`: a local page that shows one row at a time, and fills in a run's sheets."""
