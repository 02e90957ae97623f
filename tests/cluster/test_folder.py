"""A run's folder under changed inputs, damage, a full disk and other users."""

import shutil
from functools import partial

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
    job.start("--set", "csv=true", "--set", "performance_report=true").ends()
    assert [stage["name"] for stage in summary(job.out)["stages"]] == list(STAGES)
    assert computed(job.out) == set()
    assert "Dask Performance Report" in (job.out / "performance.html").read_text()
    job.start("--set", "gamma=0.1").ends()
    assert "propagation" in computed(job.out)
    assert computed(job.out).isdisjoint({"ingest", "knn", "laplacian", "eigensolve"})
    assert not (job.out / "predictions.csv").exists()


def test_a_changed_input_never_meets_a_stale_block(job):
    job.tables["target"] = path = shutil.copy(job.tables["target"], job.folder)
    job.start().ends()
    pd.read_parquet(path).assign(x0=lambda table: table["x0"] ** 2).to_parquet(path)
    job.start().ends()
    knn = next(stage for stage in summary(job.out)["stages"] if stage["name"] == "knn")
    assert knn["blocks_reused"] == knn["blocks"] / 2  # the source's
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


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_chunks_and_metadata_are_computed_again(job, damage):
    job.copy_clean_run()
    for path in sorted(path for path in job.out.glob("work.zarr/**/*") if path.is_file())[::7]:
        DAMAGE[damage](path)
    job.start().ends()
    assert computed(job.out)
    job.assert_clean()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused(job, damage):
    job.copy_clean_run()
    DAMAGE[damage](max(job.out.glob("model.zarr/*/c.*"), key=lambda path: path.stat().st_size))
    with pytest.raises(dtl.InputError, match="damaged"):
        dtl.load_model(job.out)


def test_a_chunk_damaged_during_the_run_is_mended_at_once(job):
    gate = job.folder / "gate"
    run = job.start(prepare=partial(at_stages, ["propagation"], partial(pause, gate)))
    until(gate.exists)
    for path in job.out.glob("work.zarr/read-*/*numbers*/c.*"):
        _flip(path)
    gate.unlink()
    assert "Computing it again" in run.ends()
    job.assert_clean()


@pytest.mark.parametrize("full_for", ["workers", "driver"])
def test_a_full_disk_is_named_and_spares_the_earlier_result(job, full_for):
    job.copy_clean_run()
    limits = {full_for: partial(limit_file_size, 25_000)}
    with Cluster(prepare=limits.get("workers", bool)) as cluster:
        run = job.start("--set", "neighbors=20", on=cluster, prepare=limits.get("driver", bool))
        assert "no room left" in run.ends(1)
    assert "The outputs in the folder are those of the run of" in job.status()
    assert dtl.load_model(job.out).verdict_ == summary(job.out)["earlier_result"]["verdict"]
    job.assert_clean()
    job.start().ends()
    job.assert_clean()


def test_a_second_run_is_refused_while_the_first_lives(job):
    gate = job.folder / "gate"
    first = job.start(prepare=partial(at_stages, ["knn"], partial(pause, gate)))
    until(gate.exists)
    assert "in use by another run" in job.start("--seed", 1).ends(2)
    until(lambda: "ingest" in job.status())
    assert job.status().startswith(f"Status: running, as process {first.process.pid}")
    gate.unlink()
    first.ends()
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


def test_block_sizes_stay_those_of_the_first_start(job):
    job.copy_clean_run()
    job.start("--set", "block_rows=").ends()
    assert list(summary(job.out)["block_rows"].values()) == [400, 400]
    assert computed(job.out) == set()
