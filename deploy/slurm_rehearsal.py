"""Run slurm.py on a SLURM of one node, in a network namespace, until its workers' time runs out.

It needs root, iproute2, and SLURM's two daemons and its commands.
"""

import os
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from deploy.network import Network, network
from deploy.rehearsal import BLOCKS, TABLES, assert_as_local, environment, run_locally, until

NODE = "node"
# Nothing outside the namespace can reach these daemons, so they ask for no credentials.
CONFIGURATION = """
ClusterName=rehearsal
SlurmctldHost={host}({address})
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
NodeName={host} NodeAddr={address} CPUs=2 RealMemory=8192
PartitionName=batch Nodes=ALL Default=YES
"""


def _rehearse(net: Network, folder: Path, env: dict[str, str]) -> None:
    host, state = socket.gethostname().partition(".")[0], folder / "slurm"
    state.mkdir()
    settings = CONFIGURATION.format(host=host, address=net.address[NODE], folder=state)
    (state / "slurm.conf").write_text(settings)
    (state / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # version 2 needs systemd
    env = env | {"SLURM_CONF": str(state / "slurm.conf")}

    def printed_by(*words: str) -> str:
        return net.run(NODE, *words, env=env)[1]

    for daemon in ("slurmctld", "slurmd"):
        net.start(NODE, daemon, "-D", env=env)
    until("the node", lambda: " idle " in printed_by("sinfo"), 60)
    job = [*(f"--{name}={folder}/demo/{name}.csv" for name in TABLES), BLOCKS]

    refusal = printed_by("srun", "--mem=1G", "dtl", "run", *job, "--workers=1", "--dry-run")
    if "where it may use 1.0 GiB" not in refusal:
        sys.exit(f"A local run did not plan within its job's memory: {refusal}")
    print(f"In a job of 1 GiB: {refusal}", flush=True)

    recipe = "python", Path(__file__).with_name("slurm.py"), "--interface=eth0"
    workers = "--jobs=2", "--walltime=00:01:00"
    run = net.start(NODE, *recipe, *workers, "--", *job, f"--out={folder}/run", env=env)
    until("the first blocks", (folder / "run/work.zarr").exists, 120)
    (driver,) = (each for each in psutil.Process(run.pid).children() if "dtl" in each.cmdline())
    driver.suspend()  # so that a small job outlasts its workers
    try:
        until("the time limit", lambda: (state / "jobs.txt").read_text().count("=TIMEOUT") >= 2)
    finally:
        driver.resume()
    print("The time of both workers ran out.", flush=True)
    if run.wait(600):
        sys.exit((folder / NODE / "log").read_text())
    until("an empty queue", lambda: not printed_by("squeue", "--noheader"), 60)
    print(printed_by("dtl", "status", f"{folder}/run"))


def main() -> None:
    if os.geteuid():
        sys.exit("Network namespaces need root.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        run_locally(folder)
        with network([NODE], folder) as net:
            _rehearse(net, folder, environment())
        assert_as_local(folder / "run/predictions.parquet", folder)


if __name__ == "__main__":
    main()
