"""From AnnData through a run to a labelled copy, and to the run's score."""

import json

import anndata
import numpy as np
import pandas as pd
from distributed import LocalCluster

from dtl import cli
from tests import data
from tests.cluster.machines import LOOPBACK

IN_PROCESS = {"processes": False, "n_workers": 1, "threads_per_worker": 1}


def test_a_run_on_an_obsm_entry_labels_a_copy(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    task = data.blobs()
    task.labels[:3] = task.truth[:3]  # three pairs bring a label with them
    task.write(tmp_path)
    rows = np.arange(len(task.truth))
    given = pd.Categorical(np.where(rows >= 230, task.truth, None))
    obs = pd.DataFrame({"label": given}, index=rows.astype(str).astype(object))
    cells = anndata.AnnData(np.zeros((len(rows), 2)), obs, obsm={"X_pca": task.target})
    cells.write_h5ad("cells.h5ad")
    pd.DataFrame({"id": rows, "label": task.truth}).to_csv("truth.csv", index=False)
    tables = "--source source.parquet --target cells.h5ad --pairs pairs.parquet"
    with LocalCluster(**IN_PROCESS, **LOOPBACK) as cluster:
        flags = f"--set layer=X_pca --scheduler {cluster.scheduler_address}"
        assert cli.main(f"run {tables} --method induction --out run {flags}".split()) == 0
        assert cli.main(f"predict run cells.h5ad --out labelled.h5ad {flags}".split()) == 0
        assert cli.main(f"predict run source.parquet --out other.h5ad {flags}".split()) == 2
    assert "is not one .h5ad file" in capsys.readouterr().err

    copy = anndata.read_h5ad("labelled.h5ad")
    _, _, *others = pd.read_parquet("run/predictions.parquet")
    assert list(copy.obs) == ["label", "predicted_label", *others]
    assert copy.obs["label"].count() == 10
    assert np.mean(copy.obs["predicted_label"] == task.truth) > 0.85

    assert cli.main(["evaluate", "run", "truth.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["left_out"]["given"] == 13
