"""The cluster that a command runs on."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.array as da
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from dtl.job.plan import Resources

LOOPBACK = "127.0.0.1"


@contextmanager
def connect(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    """Connect to `scheduler`, or else start a cluster of single-threaded workers on loopback."""
    with ExitStack() as stack:
        if scheduler is None:
            cluster = LocalCluster(
                n_workers=workers or CPU_COUNT,
                threads_per_worker=1,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                silence_logs=logging.ERROR,
            )
            scheduler = stack.enter_context(cluster).scheduler_address
            print(f"Dashboard: {cluster.dashboard_link}", file=sys.stderr)
        yield stack.enter_context(Client(scheduler))


def local_resources(workers: int | None) -> Resources:
    count = workers or CPU_COUNT
    return Resources(count, 1, MEMORY_LIMIT // min(count, CPU_COUNT), MEMORY_LIMIT, shared=True)


def cluster_resources(client: Client) -> Resources:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    memory = min(worker["memory_limit"] or MEMORY_LIMIT for worker in workers)
    threads = max(worker["nthreads"] for worker in workers)
    return Resources(len(workers), threads, memory, MEMORY_LIMIT, shared=False)


def on_cluster(tasks: da.Array, stage: str, step: str) -> Iterable[Any]:
    return tasks.compute()
