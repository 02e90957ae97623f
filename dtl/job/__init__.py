"""The batch job: cluster, run folder and outputs."""
