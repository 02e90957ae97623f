"""The cluster that a command runs on."""

import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from dask.system import CPU_COUNT
from distributed import Client
from distributed.comm.addressing import get_address_host_port
from distributed.system import MEMORY_LIMIT
from distributed.versions import VersionMismatchWarning

from dtl.errors import DtlError, InputError
from dtl.job.local_cluster import SchedulerProcess
from dtl.job.plan import Resources
from dtl.job.preflight import check_versions
from dtl.job.progress import say
from dtl.job.runner import wait_for_a_worker
from dtl.settings.job import JobSettings

CONNECT_SECONDS = 5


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
def connect(settings: JobSettings, local: SchedulerProcess | None = None) -> Iterator[Client]:
    """Connect to the local cluster, if one was started, or else to the settings' scheduler."""
    if local:
        serving = local.serving(settings.workers or CPU_COUNT, settings.performance_report)
        with serving as (address, dashboard), Client(address) as client:
            say(f"Dashboard: {dashboard}")
            yield client
        return
    with _reach(str(settings.scheduler)) as client:
        wait_for_a_worker(client, settings.worker_timeout)
        check_versions(client)
        yield client


def resources(
    settings: JobSettings, client: Client | None = None, *, submitted: bool = False
) -> Resources:
    if client is None or settings.scheduler is None:
        count = settings.workers or CPU_COUNT
        return Resources(count, 1, MEMORY_LIMIT // min(count, CPU_COUNT), MEMORY_LIMIT, shared=True)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    memory = min(
        (worker["memory_limit"] or MEMORY_LIMIT for worker in workers), default=MEMORY_LIMIT
    )
    threads = max((worker["nthreads"] for worker in workers), default=1)
    driver = memory if submitted else MEMORY_LIMIT
    return Resources(max(len(workers), 1), threads, memory, driver, shared=False)
