"""Judging predictions: functions on arrays, which know no bridge, trial or workspace."""
