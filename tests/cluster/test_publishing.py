"""A run's outputs under signals, reruns and other jobs of the same process."""

import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl import cli
from dtl.job import pipeline
from dtl.job.cluster.threads import threads
from dtl.job.commands import predict
from dtl.job.notes import collected_notes, tell
from dtl.model.record import open_model, save_model
from dtl.store import files
from tests import data
from tests.cluster.machines import predictions, summary


def _terminate_while_staging():
    """The signal comes once one output is staged, and the writer of the next is slow to stop."""
    write_sheets = pipeline.write_sheets

    def signalled(*arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.3)
        write_sheets(*arguments)

    pipeline.write_sheets = signalled


def _terminate_while_moving():
    move = files.move_file

    def signalled(origin, url):
        move(origin, url)
        if origin.endswith("outputs.partial/predictions.parquet"):
            os.kill(os.getpid(), signal.SIGTERM)

    files.move_file = signalled


def test_a_signal_while_outputs_are_staged_cancels_and_leaves_nothing(job):
    job.copy_clean_run()
    job.dtl("run", *job.flags, "--set", "csv=true", prepare=_terminate_while_staging).ends(1)
    assert job.status().startswith("Status: cancelled.")
    assert set(os.listdir(job.out)) == set(os.listdir(job.clean))
    job.assert_clean()


def test_a_signal_while_outputs_are_moved_lets_all_of_them_move(job):
    job.copy_clean_run()
    job.dtl("run", *job.flags, "--set", "csv=true", prepare=_terminate_while_moving).ends(1)
    assert summary(job.out)["status"] == "done"
    assert set(os.listdir(job.out)) == {*os.listdir(job.clean), "predictions.csv"}


@pytest.mark.parametrize("on_a_cluster", [False, True])
def test_predict_keeps_its_model_though_the_run_is_published_anew(job, monkeypatch, on_a_cluster):
    job.copy_clean_run()
    (parts := job.folder / "parts").mkdir()
    rows = pd.read_parquet(job.tables["target"]).filter(like="x")
    for number in range(3):
        rows.to_parquet(parts / f"{number}.parquet")
    expected, model = dtl.load_model(job.out).predict(rows), open_model(str(job.out))
    contrary = replace(model, scorers=[each.scaled(-1.0) for each in model.scorers])

    def publish_between(parts, pool):
        assert len(parts) >= 3
        for part in parts:
            yield [part]
            save_model(contrary, f"{job.out}/model.zarr")

    monkeypatch.setattr("dtl.inputs.formats.scan.PART_BYTES", 1)
    monkeypatch.setattr(predict, "_batches", publish_between)
    flags = [f"--out={job.folder}/new.csv", *[f"--scheduler={job.address}"] * on_a_cluster]
    assert cli.main(["predict", str(job.out), str(parts), *flags]) == 0
    assert list(pd.read_csv(job.folder / "new.csv")["label"]) == [*expected] * 3
    assert np.mean(dtl.load_model(job.out).predict(rows) == expected) < 0.1


def test_jobs_on_two_threads_each_have_their_own_warnings(tmp_path, monkeypatch):
    both_are_running, transfer = threading.Barrier(2, timeout=60), pipeline.transfer

    def side_by_side(problem):
        both_are_running.wait()
        tell([f"On {threading.current_thread().name}"])
        both_are_running.wait()
        return transfer(problem)

    def run(name):
        threading.current_thread().name = name
        (folder := tmp_path / name).mkdir()
        paths = data.blobs(rows=90, pairs=40).write(folder)
        (empty := folder / "labels.csv").write_text("id,label\n0,\n")
        return dtl.run_job(paths | {"out": str(folder / "run"), "labels": [str(empty)], "rank": 8})

    monkeypatch.setattr(pipeline, "transfer", side_by_side)
    hook = warnings.showwarning
    with ThreadPoolExecutor(2) as pool:
        summaries = list(pool.map(run, ["first", "second"]))
    for found, own, other in zip(summaries, ["first", "second"], ["second", "first"], strict=True):
        said = " ".join(found["warnings"])
        assert f"On {own}" in said and f"{own}/labels.csv" in said and other not in said
    assert warnings.showwarning is hook


def test_a_warning_from_a_jobs_task_is_that_jobs():
    with collected_notes() as notes, threads(2) as pool:
        pool.executor.submit(partial(tell, ["From a task"])).result()
    assert notes == ["From a task"]


def test_a_round_without_the_last_rounds_labels_says_so(job):
    job.copy_clean_run()
    predictions(job.out)[["id", "label"]].tail(6).to_csv(
        path := job.folder / "more.csv", index=False
    )
    for _ in range(2):
        assert "The last run" not in job.dtl("run", *job.flags, "--labels", path).ends()
    assert f"add --labels {path}" in job.dtl("run", *job.flags).ends()
    assert any(str(path) in note for note in summary(job.out)["warnings"])
