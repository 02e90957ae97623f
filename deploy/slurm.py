"""Run a dtl job on workers that SLURM starts, and end them with it. See README.md."""

import argparse
import signal
import subprocess
import sys
import time
from contextlib import suppress

from dask_jobqueue import SLURMCluster

QUEUE_SECONDS = 24 * 3600  # how long the job waits while SLURM has granted no worker
POLL_SECONDS = 10
GIVE_UP_SECONDS = 60  # with no job in SLURM's queue; Dask takes 15 to let go of a lost worker


def _in_queue(cluster: SLURMCluster) -> bool:
    """Return whether any worker's job waits or runs. If SLURM does not answer, one may."""
    words = ["squeue", "--me", "--noheader", "--format=%i"]
    queue = subprocess.run(words, capture_output=True, text=True)
    ours = {job.job_id for job in cluster.workers.copy().values()}
    return queue.returncode != 0 or not ours.isdisjoint(queue.stdout.split())


def _supervise(run: subprocess.Popen[bytes], cluster: SLURMCluster, jobs: int) -> int:
    """Keep the workers coming until the run ends, and return its exit code."""
    last_seen = time.monotonic()
    while time.monotonic() - last_seen < GIVE_UP_SECONDS:
        cluster.scale(jobs=jobs)  # submits again each worker that has come and gone
        with suppress(subprocess.TimeoutExpired):
            return run.wait(POLL_SECONDS)
        if cluster.scheduler_info["workers"] or _in_queue(cluster):
            last_seen = time.monotonic()
    sys.exit(
        "SLURM refused the workers' jobs, or they ended before a worker started. The cause is "
        "printed above, or in slurm-*.out."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--jobs", type=int, default=4, help="SLURM jobs, of one worker each")
    parser.add_argument("--memory", default="4GiB", help="of each worker")
    parser.add_argument(
        "--walltime", default="04:00:00", help="of each job, which is then replaced"
    )
    parser.add_argument("--partition")
    parser.add_argument("--account")
    parser.add_argument("--interface", help="the network that the nodes share, such as ib0")
    parser.add_argument("run", nargs="+", help="after `--`, the arguments of `dtl run`")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the workers' jobs end with this one
    with SLURMCluster(
        job_name="dtl",
        cores=1,
        memory=given.memory,
        walltime=given.walltime,
        queue=given.partition,
        account=given.account,
        interface=given.interface,
        # A paused worker would hold its job until the time runs out. Now its nanny restarts it.
        job_script_prologue=["export DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False"],
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        # Dask's own link names the scheduler's host, where the dashboard does not listen.
        port = cluster.scheduler_info["services"]["dashboard"]
        print(f"Dashboard: http://127.0.0.1:{port}/status", file=sys.stderr)
        on = f"--scheduler={cluster.scheduler_address}", f"--set=worker_timeout={QUEUE_SECONDS}"
        with subprocess.Popen([sys.executable, "-m", "dtl", "run", *on, *given.run]) as run:
            try:
                return _supervise(run, cluster, given.jobs)
            except KeyboardInterrupt:
                return 1
            finally:
                # Ctrl-C reaches the run too, and a second signal would cut its last words short.
                with suppress(subprocess.TimeoutExpired):
                    run.wait(3)
                run.terminate()


if __name__ == "__main__":
    sys.exit(main())
