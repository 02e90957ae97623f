"""The single-node steps: sorting, completion, propagation and calibration."""
