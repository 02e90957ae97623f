"""Where a command's tasks run. Only a cluster needs `distributed`, which is slow to import."""

from contextlib import AbstractContextManager

from dtl.job.cluster.local_cluster import SchedulerProcess, is_small
from dtl.job.cluster.pool import Pool
from dtl.job.cluster.threads import threads
from dtl.job.plan import Resources
from dtl.settings.job import JobSettings


def open_pool(
    settings: JobSettings, local: SchedulerProcess | None
) -> AbstractContextManager[Pool]:
    if local is None and settings.scheduler is None:
        return threads(settings.workers)
    from dtl.job.cluster.connection import connect

    return connect(settings, local)


def expected_resources(settings: JobSettings) -> Resources:
    """Return what a run would have, without starting a local cluster."""
    if settings.scheduler is None and not is_small(settings):
        from dtl.job.cluster.connection import local_resources

        return local_resources(settings)
    with open_pool(settings, None) as pool:
        return pool.resources()
