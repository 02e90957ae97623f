"""The judge: functions on arrays, which see no bridge and no workspace."""
