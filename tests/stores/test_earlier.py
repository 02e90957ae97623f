"""What each release stored still opens, whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.job.folder.control import status
from dtl.model.record import MODEL_FORMAT
from dtl.store.folder import RUN_FORMAT
from dtl.store.work import WORK_FORMAT
from tests.stores.keep import RUN, SMALL, dtl_in

ARCHIVES = {path.name: path for path in sorted(Path(__file__).parent.glob("*.tar.xz"))}


@pytest.fixture(params=ARCHIVES)
def stored(request, tmp_path):
    shutil.unpack_archive(ARCHIVES[request.param], tmp_path, filter="data")
    return tmp_path


def test_todays_formats_are_among_those_kept():
    assert f"run{RUN_FORMAT}-model{MODEL_FORMAT}-work{WORK_FORMAT}.tar.xz" in ARCHIVES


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


def test_a_run_from_a_later_release_is_refused(stored):
    path = stored / "text/run/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": RUN_FORMAT + 1}))
    with pytest.raises(dtl.InputError, match="Upgrade dtl"):
        status(str(path.parent))
