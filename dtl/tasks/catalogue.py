"""The kinds of label, by the name that a model records."""

from dtl.tasks.classes import Classes

TASKS = {task.kind: task for task in (Classes,)}
