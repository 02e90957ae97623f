"""Submit a job to a cluster with TLS that shares only an S3 server, and cut a worker off midway.

The worker that is cut off is the one that drives the job. It needs root, iproute2 and openssl.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from deploy.network import Network, network
from dtl.job.commands.demo import demo_tables

WORKERS = ("worker1", "worker2")
TABLES = ("source", "target", "pairs")
OUT = "s3://rehearsal/run"
BLOCKS = "--set=block_rows=400"  # several blocks of the demo's few rows


def _certificates(folder: Path) -> dict[str, str]:
    """One self-signed certificate serves as the authority and as every machine's identity."""
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dtl"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}


def until(what: str, condition: Callable[[], Any], seconds: float = 900) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(0.5)
    return result


def environment() -> dict[str, str]:
    """No credentials or proxy of the user's reach the machines."""
    return {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}


def run_locally(folder: Path) -> None:
    """Write the demo's tables to `demo`, and a run on them to `local`."""
    (folder / "demo").mkdir()
    for name, table in demo_tables().items():
        table.to_csv(folder / "demo" / name, index=False)
    words = ["dtl", "run", *(f"--{name}=demo/{name}.csv" for name in TABLES), BLOCKS, "--out=local"]
    subprocess.run(words, cwd=folder, env=environment(), check=True, capture_output=True)


def assert_as_local(predictions: Path, folder: Path) -> None:
    local = pd.read_parquet(folder / "local/predictions.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(predictions), local, atol=1e-5)
    print("The predictions are those of the local run.")


def _rehearse(net: Network, folder: Path, env: dict[str, str], seaweedfs: bool) -> None:
    storage, scheduler = net.address["storage"], f"tls://{net.address['scheduler']}:8786"
    env = env | {
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_ENDPOINT_URL": f"http://{storage}:8333",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "20s",
    }
    secure = env | _certificates(folder)

    def client(*words: Any) -> str:
        code, printed = net.run("client", *words, env=secure)
        if code:
            sys.exit(printed)
        return printed

    def s3(call: str) -> list[str]:
        return ["python", "-c", f"import s3fs; s3fs.S3FileSystem().{call}"]

    weed = "weed", "server", "-s3", "-dir=.", f"-ip={storage}", "-master.volumeSizeLimitMB=64"
    moto = "moto_server", "--host", storage, "--port", 8333
    net.start("storage", *(weed if seaweedfs else moto), env=env)
    net.start("scheduler", "dask", "scheduler", "--host", scheduler, "--no-dashboard", env=secure)
    worker = "dask", "worker", scheduler, "--nthreads=1", "--no-nanny", "--no-dashboard"
    machine_of = {net.start(name, *worker, env=secure).pid: name for name in WORKERS}
    until("S3", lambda: not net.run("client", *s3("mkdir('rehearsal')"), env=env)[0])
    client(*s3(f"put('{folder}/demo/*.csv', 'rehearsal/')"))

    job = [f"--{name}=s3://rehearsal/{name}.csv" for name in TABLES]
    job += [BLOCKS, f"--out={OUT}", f"--scheduler={scheduler}"]
    code, printed = net.run("client", "dtl", "submit", *job, env=env)
    if not code:
        sys.exit("A client with no certificate was let in.")
    print(f"With no certificate: {printed}{client('dtl', 'submit', *job)}")

    def status(pattern: str) -> re.Match[str] | None:
        printed = client("dtl", "status", OUT)
        if printed.startswith("Status: failed"):
            sys.exit(printed)
        return re.match(pattern, printed, re.S)

    midway = until("the graphs", lambda: status(r"Status: running, as process (\d+).* knn .*"))
    net.unplug(driver := machine_of[int(midway[1])])
    print(f"{midway[0]}Cut off {driver}, which was driving the job.\n", flush=True)
    print(until("the result", lambda: status("Status: done.*"))[0])
    client(*s3(f"get('{OUT}/predictions.parquet', '{folder}/remote.parquet')"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seaweedfs", action="store_true", help="use `weed` in place of moto")
    seaweedfs = parser.parse_args().seaweedfs
    if os.geteuid():
        sys.exit("Network namespaces need root.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        run_locally(folder)
        with network(["storage", "scheduler", *WORKERS, "client"], folder) as net:
            _rehearse(net, folder, environment(), seaweedfs)
        assert_as_local(folder / "remote.parquet", folder)


if __name__ == "__main__":
    main()
