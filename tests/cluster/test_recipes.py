"""What can be checked of the recipes in deploy/ with neither Kubernetes nor SLURM."""

import importlib
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from dask.utils import parse_bytes

DEPLOY = Path(__file__).parents[2] / "deploy"
JOB = yaml.safe_load((DEPLOY / "daskjob.yaml").read_text())["spec"]


def test_every_recipe_names_the_one_image_of_this_version():
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert {service["image"] for service in services.values()} == {f"dtl:{version}"}
    assert ["build" in service for service in services.values()].count(True) == 1
    for name in ("daskjob.yaml", "README.md"):
        assert set(re.findall(r"\bdtl:(\d\S*)", (DEPLOY / name).read_text())) == {version}


def test_a_worker_is_told_its_pods_memory():
    (worker,) = JOB["cluster"]["spec"]["worker"]["spec"]["containers"]
    flags = dict(word.split("=") for word in worker["args"] if "=" in word)
    limit = worker["resources"]["limits"]["memory"]
    assert parse_bytes(flags["--memory-limit"]) == parse_bytes(limit)


def test_the_jobs_pod_ends_with_its_commands_exit_code(cluster):
    pod = JOB["job"]["spec"]
    assert pod["restartPolicy"] == "Never"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "DASK_SCHEDULER_ADDRESS": cluster.address}
    words = [*pod["containers"][0]["command"], "sh", "-c", "exit 3"]
    assert subprocess.run(words, env=environment, timeout=120).returncode == 3


@pytest.fixture
def slurm(monkeypatch, tmp_path):
    """The recipe, with a `squeue` that lists job 7."""
    (tmp_path / "squeue").write_text("#!/bin/sh\necho 7\n")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=object))
    return importlib.import_module("deploy.slurm")


def supervise(slurm, monkeypatch, job_id):
    """Watch a run that ends with code 3 after ten minutes, while no worker is connected."""
    clock, asked = SimpleNamespace(now=0), []
    monkeypatch.setattr(slurm, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def wait(seconds):
        clock.now += seconds
        if clock.now < 600:
            raise subprocess.TimeoutExpired("dtl", seconds)
        return 3

    cluster = SimpleNamespace(
        workers={"first": SimpleNamespace(job_id=job_id)},
        scheduler_info={"workers": {}},
        scale=lambda jobs: asked.append(jobs),
    )
    return slurm._supervise(SimpleNamespace(wait=wait), cluster, 4), asked


def test_slurm_is_asked_for_workers_for_as_long_as_the_run_lasts(slurm, monkeypatch):
    assert supervise(slurm, monkeypatch, "7") == (3, [4] * (600 // slurm.POLL_SECONDS))


def test_no_one_waits_for_jobs_that_slurm_no_longer_has(slurm, monkeypatch):
    with pytest.raises(SystemExit, match="ended before a worker started"):
        supervise(slurm, monkeypatch, "8")
