"""Wraps tasks so that only a worker unpickles them.

Otherwise the scheduler would too, and import all the libraries that they use. That takes seconds,
which matter in a small job.
"""

import pickle
from collections.abc import Mapping
from typing import Any

from dask.core import get, get_dependencies
from dask.task_spec import DataNode, Task, TaskRef
from distributed.protocol.pickle import dumps

MOST_BYTES = 2**23  # of a sealed graph, where each task has its own copy of what tasks share


def _run_sealed(content: bytes, *values: Any) -> Any:
    key, task, needed = pickle.loads(content)
    known = {each: DataNode(each, value) for each, value in zip(needed, values, strict=True)}
    return get({**known, key: task}, [key])[0]


def sealed(graph: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Return a graph with the same keys and results; itself, if it is large."""
    tasks, size = {}, 0
    for key, task in graph.items():
        needed = list(get_dependencies(graph, key))
        content = dumps((key, task, needed))
        if (size := size + len(content)) > MOST_BYTES:
            return graph
        tasks[key] = Task(key, _run_sealed, content, *map(TaskRef, needed))
    return tasks
