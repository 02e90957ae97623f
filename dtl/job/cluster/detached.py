"""`dtl submit`: the job's driver runs as a task, so that the client can leave."""

from contextlib import suppress
from dataclasses import replace

from distributed import fire_and_forget, worker_client

from dtl.errors import DtlError, InputError
from dtl.job.cluster.connection import Cluster, connect
from dtl.job.folder.attempt import attempt, folder_for, input_paths
from dtl.job.loading import open_tables
from dtl.job.notes import collected_notes
from dtl.job.pipeline import plan_for, run_pipeline
from dtl.settings.job import JobSettings
from dtl.store.folder import RunFolder
from dtl.store.lock import Holder


def _drive(settings: JobSettings, job: str) -> None:
    """Run the job on a worker. If that dies, the scheduler resumes the job on another."""
    folder, holder = RunFolder(str(settings.out)), Holder.this_process(job, submitted=True)
    with (
        suppress(DtlError),  # it is in summary.json, where `dtl status` finds it
        worker_client() as client,  # gives up its thread, which may be the cluster's only one
        attempt(folder, settings, holder) as current,
        collected_notes() as notes,
    ):
        cluster = Cluster(client, settings, submitted=True)
        run_pipeline(current, cluster, settings, open_tables(settings), notes)


def submit(settings: JobSettings) -> str:
    """Make every check that needs no work, start the job, and return what to print."""
    if settings.scheduler is None:
        raise InputError("`dtl submit` needs a running cluster. Add --scheduler ADDRESS.")
    folder = folder_for(settings)
    with collected_notes():
        tables = open_tables(settings)
    holder = Holder.this_process(submitted=True, queued=True)
    with connect(settings) as cluster:
        plan_for(folder, settings, tables, replace(cluster, submitted=True).resources())
        with attempt(folder, settings, holder) as current:
            cluster.check_storage(input_paths(settings), current.lock.url)
            key = f"driver-{holder.job}"
            fire_and_forget(
                cluster.client.submit(_drive, settings, holder.job, key=key, priority=1)
            )
    return f"Submitted. Follow it with: dtl status {folder.url}"
