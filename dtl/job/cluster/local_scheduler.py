"""The process that holds the local cluster: `local_cluster` starts it, and nothing imports it.

It reads one line, starts the workers, answers with the addresses, and ends when its input closes.
"""

import gc
import json
import logging
import os
import signal
import sys
from contextlib import suppress
from multiprocessing import forkserver
from typing import TextIO

LOOPBACK = "127.0.0.1"
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
CONFIG = {
    "distributed.worker.multiprocessing-method": START_METHOD,
    # Results are small handles on stored blocks: spilling frees nothing, and a pause never ends.
    **{f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")},
    # Dask's own health checks, at their usual pace, take a tenth of a core from the tasks.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


def _serve(requests: TextIO, replies: TextIO) -> None:
    import dask
    from distributed import LocalCluster
    from distributed.versions import optional_packages

    from dtl.job.cluster.dashboard import offer_dashboard

    # Dask would import pandas only to note its version, which it compares between the others.
    optional_packages[:] = [name for name in optional_packages if name != "pandas"]
    gc.freeze()  # or it would search the libraries' objects for garbage, also as it ends
    if not (request := requests.readline()):
        return
    workers, memory, profile = json.loads(request)
    with (
        dask.config.set(CONFIG | {"distributed.worker.profile.enabled": profile}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
    ):
        offer_dashboard(cluster.scheduler)
        addresses = [cluster.scheduler_address, cluster.dashboard_link]
        with suppress(BrokenPipeError), replies:  # the driver was killed meanwhile
            print(json.dumps(addresses), file=replies)
        requests.read()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver, which then ends this
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # a batch system sends it to all
    requests, replies = open(os.dup(0)), open(os.dup(1), "w")  # noqa: SIM115
    # On Windows, a new process hangs if it inherits an input on which a read is waiting.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints must not pass for the reply
    if START_METHOD == "forkserver":
        # The fork server imports the libraries once for all workers, and replaces one at once.
        forkserver.set_forkserver_preload(["dtl.job.cluster.preload"])
        forkserver.ensure_running()
    _serve(requests, replies)


if __name__ == "__main__":
    main()
