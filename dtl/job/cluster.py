"""The cluster that a command runs on."""

import logging
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Worker, WorkerPlugin
from distributed.comm.addressing import get_address_host_port
from distributed.system import MEMORY_LIMIT
from distributed.versions import VersionMismatchWarning
from threadpoolctl import threadpool_limits

from dtl.errors import DtlError, InputError
from dtl.job.fork_server import START_METHOD, environment
from dtl.job.plan import Resources
from dtl.job.preflight import check_versions
from dtl.job.progress import say
from dtl.job.runner import wait_for_a_worker
from dtl.settings.job import JobSettings

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
LOCAL_CONFIG = {
    "distributed.worker.multiprocessing-method": START_METHOD,
    # Results are small handles on stored blocks: spilling frees nothing, and a pause never ends.
    **{f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")},
}


class _OneThread(WorkerPlugin):
    """Workers forked from a program's own fork server have loaded BLAS with a thread a core."""

    def setup(self, worker: Worker) -> None:
        threadpool_limits(1)


@contextmanager
def _local(settings: JobSettings) -> Iterator[Client]:
    profiling = {"distributed.worker.profile.enabled": settings.performance_report}
    with environment({}), dask.config.set(LOCAL_CONFIG | profiling):
        cluster = LocalCluster(
            n_workers=settings.workers or CPU_COUNT,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
        )
        with cluster, Client(cluster) as client:
            client.register_plugin(_OneThread())
            say(f"Dashboard: {cluster.dashboard_link}")
            yield client


def _why_unreachable(place: tuple[str, int], error: Exception) -> str:
    """Dask keeps only its last attempt's error, which is often a bare timeout."""
    try:
        socket.create_connection(place, timeout=1).close()
    except OSError as refusal:
        return f"{refusal}. Check the address, and that the scheduler is running."
    cause = str(error.__cause__ or "") or str(error)
    return f"{cause.rstrip('.')}. Its port is open, so check that both sides' TLS settings agree."


def _reach(address: str) -> Client:
    try:
        place = get_address_host_port(address)
    except (ValueError, NotImplementedError):
        raise InputError(f"--scheduler is {address!r}; write it as tcp://HOST:8786.") from None
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, RuntimeError, TypeError) as error:  # the last two for TLS with no certificate
        cause = _why_unreachable(place, error)
        raise DtlError(f"The scheduler at {address} cannot be reached: {cause}") from error


@contextmanager
def connect(settings: JobSettings) -> Iterator[Client]:
    """Connect to the scheduler, or else start a cluster of single-threaded workers on loopback."""
    if settings.scheduler is None:
        with _local(settings) as client:
            yield client
        return
    with _reach(settings.scheduler) as client:
        wait_for_a_worker(client, settings.worker_timeout)
        check_versions(client)
        yield client


def resources(settings: JobSettings, client: Client | None = None) -> Resources:
    if client is None or settings.scheduler is None:
        count = settings.workers or CPU_COUNT
        return Resources(count, 1, MEMORY_LIMIT // min(count, CPU_COUNT), MEMORY_LIMIT, shared=True)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    memory = min(
        (worker["memory_limit"] or MEMORY_LIMIT for worker in workers), default=MEMORY_LIMIT
    )
    threads = max((worker["nthreads"] for worker in workers), default=1)
    return Resources(max(len(workers), 1), threads, memory, MEMORY_LIMIT, shared=False)
