"""What a run changed, compared with the previous run in the same folder."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dtl.store.files import locate
from dtl.store.folder import RunFolder
from dtl.tasks.keys import KEYS

_COLUMNS = {"classes": ["label"], "tags": ["tags"], "number": ["value", "low", "high"]}


def _read(url: str, task: str) -> pa.Table:
    filesystem, path = locate(url)
    with filesystem.open(path, "rb") as file:
        return pq.read_table(file, columns=["id", *_COLUMNS[task]])


def _changed(before: pa.Table, now: pa.Table) -> Any:
    """Return a mask of the changed predictions. A number must leave its earlier interval."""
    if "value" in now.column_names:
        value = now["value"].to_numpy()
        return (value < before["low"].to_numpy()) | (value > before["high"].to_numpy())
    if "tags" in now.column_names:
        return pc.not_equal(*(pc.binary_join(each["tags"], "|") for each in (before, now)))
    return pc.not_equal(before["label"], now["label"])


def since_last_run(folder: RunFolder, summary: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the last run's verdict and estimate, and how many predictions have changed.

    The staged predictions are compared with those in place, on the ids that both have. The result
    is None if the folder has no earlier run of the same task.
    """
    earlier, task = folder.result(), summary["task"]
    if not earlier or earlier.get("task") != task:
        return None
    by_cost = earlier["evidence"]["by_cost"] and summary["evidence"]["by_cost"]
    estimate = earlier["evidence"]["estimated_cost" if by_cost else KEYS[task].estimate]
    found = {"verdict": earlier["verdict"], "estimate": estimate, "by_cost": by_cost}
    try:
        before = _read(f"{folder.url}/predictions.parquet", task)
    except (OSError, pa.ArrowException):  # its owner has moved or edited it
        return found | {"rows": 0, "changed_rows": 0}
    now = _read(folder.staged("predictions.parquet"), task)
    places = pc.index_in(now["id"], before["id"].cast(pa.string()).combine_chunks())
    changed = _changed(before.take(places.drop_null()), now.filter(places.is_valid()))
    return found | {"rows": len(changed), "changed_rows": int(np.sum(np.asarray(changed)))}
