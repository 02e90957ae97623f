"""Run a dtl job on workers that SLURM starts, and end them with it. See README.md."""

import argparse
import subprocess
import sys

from dask_jobqueue import SLURMCluster

QUEUE_SECONDS = 24 * 3600  # how long the job waits while SLURM has granted no worker


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--jobs", type=int, default=4, help="SLURM jobs, of one worker each")
    parser.add_argument("--memory", default="4GiB", help="of each worker")
    parser.add_argument("--walltime", default="04:00:00")
    parser.add_argument("--partition")
    parser.add_argument("--account")
    parser.add_argument("--interface", help="the network that the nodes share, such as ib0")
    parser.add_argument("run", nargs="+", help="after `--`, the arguments of `dtl run`")
    given = parser.parse_args()
    with SLURMCluster(
        job_name="dtl",
        cores=1,
        memory=given.memory,
        walltime=given.walltime,
        queue=given.partition,
        account=given.account,
        interface=given.interface,
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.scale(jobs=given.jobs)
        print(f"Dashboard: {cluster.dashboard_link}", file=sys.stderr)
        on = f"--scheduler={cluster.scheduler_address}", f"--set=worker_timeout={QUEUE_SECONDS}"
        return subprocess.call([sys.executable, "-m", "dtl", "run", *on, *given.run])


if __name__ == "__main__":
    sys.exit(main())
