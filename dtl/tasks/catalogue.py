"""The kinds of label, by the name that a model records."""

from dtl.tasks.classes.task import Classes

TASKS = {task.kind: task for task in (Classes,)}
