"""The batch job's entry points. They import late, so that the local cluster starts first."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from dtl.job.cluster.local_cluster import local_cluster
from dtl.job.folder.attempt import attempt, folder_for
from dtl.job.notes import collected_notes
from dtl.job.progress import Progress
from dtl.settings.job import JobSettings
from dtl.settings.loading import load_job
from dtl.store.lock import Holder


def run_job(path: str | PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    """Run or resume a job, and return its summary. Give a TOML file, or a mapping of its keys."""
    return run(load_job(path if isinstance(path, Mapping) else Path(path), {}))


def run(settings: JobSettings, progress: Progress | None = None) -> dict[str, Any]:
    """Run or resume the job, and return its summary. Another thread may follow its `progress`."""
    folder = folder_for(settings)
    with local_cluster(settings) as local, collected_notes() as notes:
        from dtl.job.cluster.choice import open_pool
        from dtl.job.loading import open_tables
        from dtl.job.pipeline import run_pipeline

        tables = open_tables(settings)
        with (
            attempt(folder, settings, Holder.this_process()) as current,
            open_pool(settings, local) as pool,
        ):
            current.progress = progress or current.progress
            return run_pipeline(current, pool, settings, tables, notes)


def dry_run(settings: JobSettings) -> str:
    """Return the plan's description, having written nothing."""
    from dtl.job.cluster.choice import expected_resources
    from dtl.job.loading import open_tables
    from dtl.job.pipeline import plan_for

    folder = folder_for(settings) if settings.out else None
    with collected_notes():
        tables = open_tables(settings)
    return plan_for(folder, settings, tables, expected_resources(settings)).describe()
