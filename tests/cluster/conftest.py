import logging
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest
from moto.server import ThreadedMotoServer

from tests import data
from tests.cluster.machines import Cluster, Command, predictions

# The target has two blocks, and just enough rows for the eigensolve to run as tasks.
_BLOBS = data.blobs(rows=640, pairs=60)
TASK = replace(_BLOBS, source=_BLOBS.source[:160], labels=_BLOBS.labels[:160])
SMALL = "--set", "rank=8", "--set", "block_rows=400"


@dataclass
class Job:
    folder: Path
    tables: dict
    address: str
    clean: Path | None = None

    @property
    def out(self):
        return self.folder / "run"

    @property
    def flags(self):
        return [*(f"--{k}={path}" for k, path in self.tables.items()), f"--out={self.out}", *SMALL]

    def dtl(self, *arguments, **options):
        return Command(self.folder, *arguments, **options)

    def start(self, *flags, command="run", on=None, **options):
        address = on.address if on else self.address
        usual = [*self.flags, f"--scheduler={address}"]
        usual = [each for each in usual if each == "--set" or each.partition("=")[0] not in flags]
        return self.dtl(command, *usual, *flags, **options)

    def status(self):
        return self.dtl("status", self.out).ends()

    def copy_clean_run(self):
        shutil.copytree(self.clean, self.out)

    def assert_clean(self, found=None):
        found = predictions(self.out) if found is None else found
        pd.testing.assert_frame_equal(found, predictions(self.clean), check_exact=True)


@pytest.fixture(scope="session")
def endpoint():
    """A mock S3 server."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(scope="session")
def first_job(cluster, tmp_path_factory):
    """A run on one worker, whose bits every other run must give, on any number of workers."""
    folder = tmp_path_factory.mktemp("clean")
    job = Job(folder, TASK.write(folder), cluster.address)
    with Cluster(1) as alone:
        job.start(on=alone).ends()
    return job


@pytest.fixture
def job(first_job, tmp_path):
    return Job(tmp_path, dict(first_job.tables), first_job.address, first_job.out)
