"""A run's folder under changed inputs, damage, a full disk and other users."""

import shutil
from contextlib import nullcontext
from functools import partial
from itertools import cycle, product

import pandas as pd
import pytest

import dtl
from dtl.execution.workspace import STAGES
from tests.cluster.machines import (
    Cluster,
    at_stages,
    computed,
    limit_file_size,
    pause,
    predictions,
    summary,
    until,
)


def test_a_change_recomputes_just_what_depends_on_it(job):
    job.copy_clean_run()
    unset = "--set", "block_rows="  # the sizes stay those of the first start
    job.start("--set", "csv=true", "--set", "performance_report=true", *unset).ends()
    assert list(summary(job.out)["block_rows"].values()) == [400, 400]
    assert (job.out / "predictions.csv").exists()
    assert [stage["name"] for stage in summary(job.out)["stages"]] == list(STAGES)
    assert computed(job.out) == set()
    assert "Dask Performance Report" in (job.out / "performance.html").read_text()
    job.start("--set", "gamma=0.1").ends()
    assert "propagation" in computed(job.out)
    assert computed(job.out).isdisjoint({"ingest", "knn", "laplacian", "eigensolve"})
    assert not (job.out / "predictions.csv").exists()


def test_a_changed_input_never_meets_a_stale_block(job):
    job.tables["target"] = path = shutil.copy(job.tables["target"], job.folder)
    job.copy_clean_run()
    job.start().ends()
    assert computed(job.out) == {"ingest"}
    pd.read_parquet(path).assign(x0=lambda table: table["x0"] ** 2).to_parquet(path)
    job.start().ends()
    knn = next(stage for stage in summary(job.out)["stages"] if stage["name"] == "knn")
    assert 0 < knn["blocks_reused"] < knn["blocks"] / 2  # those of the source, which is smaller
    job.start("--out", job.folder / "fresh").ends()
    pd.testing.assert_frame_equal(predictions(job.out), predictions(job.folder / "fresh"))
    assert not predictions(job.out).equals(predictions(job.clean))


def _flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "bit flipped": _flip,
}


def _matters(path):
    """A missing chunk reads as zeros, so one of zeros, before its checksum, is no loss."""
    return any(path.read_bytes()[:-4])


def test_damaged_chunks_and_metadata_are_computed_again(job):
    """One file in each task's group, so that no damage hides behind another."""
    job.copy_clean_run()
    groups = sorted(mark.parent for mark in job.out.glob("work.zarr/*/zarr.json"))
    groups = [group for group in groups if any(map(_matters, group.glob("*/c.*")))]
    kinds = list(product(["*/c.*", "zarr.json", "*/zarr.json"], DAMAGE.values()))
    assert len(groups) >= len(kinds)
    chunks = {}
    for group, (pattern, damage) in zip(groups[: 2 * len(kinds)], cycle(kinds)):
        path = min(filter(_matters, group.glob(pattern)))
        if path.name != "zarr.json":
            chunks[path] = path.read_bytes()
        damage(path)
    job.start().ends()
    assert len(computed(job.out)) > 2
    assert {path: path.read_bytes() for path in chunks} == chunks
    job.assert_clean()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused(job, damage):
    job.copy_clean_run()
    DAMAGE[damage](job.out / "model.zarr/records.zip")
    with pytest.raises(dtl.InputError, match="damaged"):
        dtl.load_model(job.out)


def test_a_run_outlasts_a_second_run_and_damage_to_its_chunks(job):
    gate = job.folder / "gate"
    first = job.start(prepare=partial(at_stages, ["propagation"], partial(pause, gate)))
    until(gate.exists)
    assert "in use by another run" in job.start("--seed", 1).ends(2)
    until(lambda: "ingest" in job.status())
    assert job.status().startswith(f"Status: running, as process {first.process.pid}")
    for path in job.out.glob("work.zarr/read-*/*/c.*"):
        _flip(path)
    gate.unlink()
    assert "Computing it again" in first.ends()
    job.assert_clean()


@pytest.mark.parametrize("full_for", ["workers", "driver"])
def test_a_full_disk_is_named_and_spares_the_earlier_result(job, full_for):
    job.copy_clean_run()
    limit = partial(limit_file_size, 25_000)
    with Cluster(1, prepare=limit) if full_for == "workers" else nullcontext() as cluster:
        run = job.start("--set", "neighbors=20", on=cluster, prepare=bool if cluster else limit)
        assert "no room left" in run.ends(1)
    assert "The outputs in the folder are those of the run of" in job.status()
    assert dtl.load_model(job.out).verdict_ == summary(job.out)["earlier_result"]["verdict"]
    job.assert_clean()
    job.start().ends()
    job.assert_clean()


@pytest.mark.parametrize("name", ["notes.txt", "summary.json", "work.zarr/mine"])
def test_a_folder_that_is_not_a_runs_is_left_alone(job, name):
    (job.out / name).parent.mkdir(parents=True)
    (job.out / name).write_text("{}")
    before = set(job.out.rglob("*"))
    assert "not a run's folder" in job.start().ends(2)
    assert "not a run's folder" in job.dtl("cancel", job.out).ends(2)
    assert set(job.out.rglob("*")) == before
    assert (job.out / name).read_text() == "{}"
