"""Each recipe, written once for the job and the estimators."""
