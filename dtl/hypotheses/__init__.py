"""Hypotheses: what the target's scores are if a link is right, or if there is no source."""
