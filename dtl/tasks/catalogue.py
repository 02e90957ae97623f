"""The kinds of label, by the name that a model records."""

from collections.abc import Callable

from dtl.tasks.classes.task import Classes
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import Tags
from dtl.tasks.task import Task

TASKS: dict[str, Callable[..., Task]] = {task.kind: task for task in (Classes, Tags, Number)}
