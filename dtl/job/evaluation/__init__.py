"""`dtl evaluate`: predictions scored against true labels."""
