"""A workspace on a cluster and a run's folder, for any command that keeps its blocks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from dtl.errors import StoreError
from dtl.execution.workspace import Workspace
from dtl.inputs.tables import Table
from dtl.job.cluster.pool import Pool
from dtl.job.folder.attempt import Attempt, input_paths
from dtl.job.plan import Resources, block_rows
from dtl.job.progress import say
from dtl.result import stage_costs
from dtl.settings.job import JobSettings
from dtl.store.folder import RunFolder
from dtl.store.work import WorkStore

Result = TypeVar("Result")
REPAIRS = 2


def block_sizes(
    folder: RunFolder | None, settings: JobSettings, tables: Sequence[Table], have: Resources
) -> list[int]:
    """Return the number of rows in a block, for each table.

    A run keeps the sizes of its first start, so that it can resume on any cluster.
    """
    stored = (folder.summary().get("block_rows") or {}) if folder else {}
    embedded = settings.used_encoder is not None
    return [
        settings.block_rows or stored.get(table.fingerprint) or block_rows(table, have, embedded)
        for table in tables
    ]


def work(
    current: Attempt, pool: Pool, settings: JobSettings, steps: Callable[[Workspace], Result]
) -> Result:
    """Return the result of `steps`, run on a workspace in the run's folder.

    If a stored block is damaged, the steps start again, which recomputes only that block.
    """
    pool.check_storage(input_paths(settings), current.lock.url)
    store = WorkStore.open(current.folder.work)
    runner = pool.runner(current.progress, current.lock.check)
    in_process = pool.resources().layout == "threads"
    repairs = 0
    with current.progress.shown():
        while True:
            workspace = Workspace(store, runner, in_process)
            current.stages = partial(stage_costs, workspace)
            current.progress.open_stage = partial(getattr, workspace, "open_stage")
            try:
                result = steps(workspace)
                break
            except StoreError as error:
                if (repairs := repairs + 1) > REPAIRS:
                    advice = "The storage keeps losing data. Check it, or give another --out."
                    raise StoreError(f"{error} {advice}") from error
                say(f"{error} Computing it again.")
    current.lock.check(afresh=True)
    store.sweep(workspace.used)
    return result
