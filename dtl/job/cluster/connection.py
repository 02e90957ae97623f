"""The cluster that a command runs on."""

import socket
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client
from distributed.comm.addressing import get_address_host_port
from distributed.versions import VersionMismatchWarning

from dtl.errors import DtlError, InputError
from dtl.job.cluster.local_cluster import SchedulerProcess
from dtl.job.cluster.memory import memory_limit
from dtl.job.cluster.preflight import check_scheduler, check_storage, check_workers
from dtl.job.cluster.runner import Runner
from dtl.job.cluster.workers import capacities, talking_to_scheduler, wait_for_a_worker
from dtl.job.plan import Resources
from dtl.job.progress import Progress, say
from dtl.settings.job import JobSettings

CONNECT_SECONDS = 5
KILLED_AT = 0.95  # of its memory limit, where Dask's nanny ends a local worker


def _why_unreachable(place: tuple[str, int], error: Exception) -> str:
    """Return why the scheduler cannot be reached, with advice, after probing its port.

    Dask keeps only its last attempt's error, which is often a bare timeout.
    """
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


def _local_workers(settings: JobSettings) -> tuple[int, int]:
    """Return how many there are, and the memory limit of each."""
    count = settings.workers or CPU_COUNT
    return count, memory_limit() // min(count, CPU_COUNT)


def local_resources(settings: JobSettings) -> Resources:
    count, limit = _local_workers(settings)
    return Resources(count, 1, int(KILLED_AT * limit), memory_limit(), "local")


@dataclass(frozen=True)
class Cluster:
    client: Client
    settings: JobSettings
    submitted: bool = False  # one of its workers drives the job

    def resources(self) -> Resources:
        if self.settings.scheduler is None:
            return local_resources(self.settings)
        wait_for_a_worker(self.client, self.settings.worker_timeout)
        threads, memory = zip(*capacities(self.client), strict=True)
        have = len(threads), max(threads), min(memory), memory_limit()
        return Resources(*have, "submitted" if self.submitted else "remote")

    def runner(self, progress: Progress, check: Callable[[], Any] = bool) -> Runner:
        return Runner(self.client, progress, self.settings.worker_timeout, check)

    def check_storage(self, paths: Sequence[str], mark: str | None = None) -> None:
        if self.settings.scheduler:
            check_storage(self.client, paths, mark)


@contextmanager
def connect(settings: JobSettings, local: SchedulerProcess | None = None) -> Iterator[Cluster]:
    """Connect to the local cluster, if one was started, or else to the settings' scheduler."""
    if local:
        serving = local.serving(*_local_workers(settings), settings.performance_report)
        with serving as (address, dashboard), Client(address) as client:
            say(f"Dashboard: {dashboard}")
            yield Cluster(client, settings)
        return
    with _reach(str(settings.scheduler)) as client:
        check_scheduler(client)
        with talking_to_scheduler():
            # An adaptive cluster starts a worker only for a task, and keeps one for its result.
            summons = client.submit(int, pure=False)
        wait_for_a_worker(client, settings.worker_timeout)
        check_workers(client)
        yield Cluster(client, settings)
        summons.release()
