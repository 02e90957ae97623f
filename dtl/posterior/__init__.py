"""One posterior: the known target rows weigh the hypotheses, and correct their scores."""
