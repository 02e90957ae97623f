"""What each release stored still opens, whole."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl import cli
from dtl.job.folder.control import status
from dtl.model.record import MODEL_FORMAT
from dtl.store.folder import RUN_FORMAT, STAGING, RunFolder
from dtl.store.work import WORK_FORMAT
from tests.stores.keep import RELEASED, RUN, SMALL, dtl_in

ARCHIVES = {path.name: path for path in sorted(Path(__file__).parent.glob("run*.tar.xz"))}
# Batches came with the third format, whose run folders have none.
WITH_BATCHES = [Path(__file__).with_name("model3-batches.tar.xz"), *list(ARCHIVES.values())[3:]]


@pytest.fixture(params=ARCHIVES)
def stored(request, tmp_path):
    shutil.unpack_archive(ARCHIVES[request.param], tmp_path, filter="data")
    return tmp_path


def test_todays_formats_are_among_those_kept():
    assert f"run{RUN_FORMAT}-model{MODEL_FORMAT}-work{WORK_FORMAT}.tar.xz" in ARCHIVES


@pytest.mark.parametrize("name", RELEASED)
def test_each_release_has_its_run_folder_and_its_model_kept(name, tmp_path):
    shutil.unpack_archive(ARCHIVES[f"{name}.tar.xz"], tmp_path, filter="data")
    run = tmp_path / "table/run"
    found = [json.loads((run / "summary.json").read_text())]
    for store in ("model", "work"):
        found.append(json.loads((run / f"{store}.zarr/zarr.json").read_text())["attributes"])
    assert name == "run{}-model{}-work{}".format(*(each["format_version"] for each in found))


@pytest.mark.parametrize("archive", WITH_BATCHES, ids=lambda path: path.name)
def test_batches_score_as_they_did_and_only_format_3_has_strings_for_integers(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    model = dtl.load_model(folder := tmp_path / "batches")
    rows, then = (pd.read_parquet(folder / f"{name}.parquet") for name in ("target", "scored"))
    assert list(model._model.batches) == ["n", "s"]
    pd.testing.assert_frame_equal(model.predict_frame(rows), then, atol=1e-5, check_dtype=False)
    is_format_3 = archive == WITH_BATCHES[0]
    assert model.classes_.tolist()[:2] == (["0", "10"] if is_format_3 else [0, 10])
    assert (model.evidence_ is None) == is_format_3


@pytest.mark.parametrize("archive", list(ARCHIVES.values())[3:], ids=lambda path: path.name)
def test_a_stored_map_gives_the_rows_that_it_did(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    stored, rows = dtl.load_model(tmp_path / "map/run"), tmp_path / "map/source.parquet"
    then = pd.read_parquet(tmp_path / "map/run/mapped.parquet").drop(columns="id")
    np.testing.assert_allclose(stored.transform(pd.read_parquet(rows)), then, atol=1e-5)
    assert (stored.verdict_, stored.evidence_["pairs"]) == ("reliable", 30)


def test_rows_that_lack_the_batch_column_are_warned_of(tmp_path, capsys, recwarn):
    shutil.unpack_archive(WITH_BATCHES[-1], tmp_path, filter="data")
    rows = pd.read_parquet((folder := tmp_path / "batches") / "target.parquet")
    model, warning = dtl.load_model(folder), "The rows lack the column 'site'"
    for given, lacking in ((rows, False), (rows.drop(columns="site"), True)):
        model.predict_frame(given, batches=rows["site"])
        model.predict(given)
        assert sum(warning in str(each.message) for each in recwarn) == lacking
        given.to_csv(path := tmp_path / "new.csv", index=False)
        assert cli.main(["predict", str(folder), str(path), f"--out={tmp_path}/out.csv"]) == 0
        assert (warning in capsys.readouterr().err) == lacking


def test_outputs_that_a_release_staged_before_it_was_killed_are_moved_into_place(stored):
    run, then = stored / "table/run", pd.read_parquet(stored / "table/scored.parquet")
    shutil.copytree(run, run / STAGING, ignore=shutil.ignore_patterns("work.zarr"))
    shutil.rmtree(run / "model.zarr")
    shutil.copytree(stored / "text/run/model.zarr", run / "model.zarr")
    assert RunFolder(str(run)).recover()
    assert sorted(os.listdir(run / "model.zarr")) == ["records.zip", "zarr.json"]
    found = dtl.load_model(run).predict_proba(pd.read_parquet(stored / "table/target.parquet"))
    np.testing.assert_allclose(found, then.filter(like="p_"), atol=1e-5)


@pytest.mark.parametrize("kind", ["table", "text"])
def test_a_model_scores_as_it_did(stored, kind):
    model, then = (
        dtl.load_model(stored / kind / "run"),
        pd.read_parquet(stored / kind / "scored.parquet"),
    )
    rows = pd.read_parquet(stored / kind / "target.parquet")
    np.testing.assert_allclose(model.predict_proba(rows), then.filter(like="p_"), atol=1e-5)
    assert list(model.predict(rows)) == list(then["label"])


@pytest.mark.parametrize("name", [name for name in ARCHIVES if "model1" not in name])
def test_a_number_and_tags_score_as_they_did(name, tmp_path):
    """The first format had neither."""
    shutil.unpack_archive(ARCHIVES[name], stored := tmp_path, filter="data")
    for kind in ("number", "tags"):
        then, rows = (
            pd.read_parquet(stored / kind / f"{name}.parquet") for name in ("scored", "target")
        )
        now = dtl.load_model(stored / kind / "run").predict_frame(rows)
        pd.testing.assert_frame_equal(now, then, atol=1e-4, check_dtype=False)
        assert status(str(stored / kind / "run")).startswith("Status: done.")


def test_a_run_has_its_status_and_can_be_run_again(stored):
    folder = stored / "table"
    assert status(str(folder / "run")).startswith("Status: done.\nVerdict: reliable")
    assert "Verdict: reliable" in dtl_in(folder, *RUN, *SMALL)


def test_what_only_the_second_format_of_a_summary_said_is_still_printed(tmp_path):
    shutil.unpack_archive(ARCHIVES["run2-model3-work2.tar.xz"], tmp_path, filter="data")
    summary = json.loads((path := tmp_path / "table/run/summary.json").read_text())
    evidence = summary["evidence"]

    def printed(verdict, **changes):
        path.write_text(json.dumps(summary | {"verdict": verdict, "evidence": evidence | changes}))
        return status(str(path.parent))

    text = printed("reliable", basis="expectation", held_out=None)
    assert "Verdict: reliable" in text and "without target rows" in text and "95%" not in text
    checked = {"rows": 40, "value": 0.9, "low": 0.8, "high": 0.95, "rows_to_settle": 0}
    precision = {"asked": 0.9, "threshold": 0.7, "accepted_share": 0.5, "backed_by": "check"}
    text = printed("reliable", basis="check", checked=checked, precision=precision)
    assert "checked on 40 true labels" in text and "50% of the unlabelled rows are accepted" in text
    assert "for each class" not in text
    link = evidence["link"] | {"test": "shape", "passed": False, "distorted": True}
    text = printed("unreliable", reason="link_fails_test", link=link)
    assert "clusters lie differently. Do not use the predictions." in text


def test_a_run_from_a_later_release_is_refused(stored):
    path = stored / "text/run/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": RUN_FORMAT + 1}))
    with pytest.raises(dtl.InputError, match="Upgrade dtl"):
        status(str(path.parent))
