"""`dtl map`, and `dtl predict` with its result."""

import json

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.cli import main
from dtl.job.commands import map_job
from tests.mapping.models import embedded

MAP = ["map", "--source=source.parquet", "--target=target.parquet", "--out=run"]
PAIRED = [*MAP, "--pairs=pairs.csv"]


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (made := embedded()).write(tmp_path)
    return made


def _summary():
    with open("run/summary.json") as file:
        return json.load(file)


def test_every_row_is_written_under_the_targets_names(task, capsys):
    assert main(PAIRED) == 0
    mapped = pd.read_parquet("run/mapped.parquet")
    assert list(mapped) == ["id", *(f"e{i}" for i in range(40))]
    assert mapped["id"].tolist() == [f"s{i}" for i in range(400)]
    values = mapped.drop(columns="id").to_numpy()
    assert task.found(values) > 0.75
    assert "Verdict: reliable" in capsys.readouterr().out
    assert set(pd.read_csv("run/embed_next.csv")["id"]) <= set(mapped["id"][30:])
    np.testing.assert_allclose(dtl.load_model("run").transform(task.source), values, atol=1e-5)
    for out, read in (("more.parquet", pd.read_parquet), ("more.csv", pd.read_csv)):
        assert main(["predict", "run", "source.parquet", f"--out={out}"]) == 0
        pd.testing.assert_frame_equal(read(out), mapped, check_dtype=False, atol=1e-5)


def test_the_other_direction_gives_a_column_of_lists(task):
    pd.read_csv("pairs.csv").set_axis(["target_id", "source_id"], axis=1).to_csv("back.csv")
    tables = "--source=target.parquet", "--target=source.parquet", "--pairs=back.csv"
    assert main(["map", *tables, "--out=run"]) == 0
    mapped = np.stack(pd.read_parquet("run/mapped.parquet")["vector"])
    assert np.square(mapped - task.source)[:30].mean() < 0.1 * task.source.var()


def test_arrays_are_paired_by_row_number(task):
    np.save("source.npy", task.source), np.save("target.npy", task.target)
    pd.DataFrame({"source_id": range(30), "target_id": range(30)}).to_csv("pairs.csv", index=False)
    assert main([word.replace(".parquet", ".npy") for word in PAIRED]) == 0
    assert _summary()["verdict"] == "reliable"
    assert pd.read_parquet("run/mapped.parquet")["id"].tolist() == [*map(str, range(400))]


def test_an_unreliable_map_fails_a_pipeline_that_asks(task, tmp_path):
    task._replace(target=task.target[::-1]).write(tmp_path)
    assert main([*PAIRED, "--require-reliable"]) == 3
    assert main(["predict", "run", "source.parquet", "--out=x.csv", "--require-reliable"]) == 3


def test_a_job_that_stops_while_writing_resumes_with_its_fit(task, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as broken:
        broken.setattr(map_job, "write_vectors", full_disk)
        assert main(PAIRED) != 0
    assert main(PAIRED) == 0
    assert len(pd.read_parquet("run/mapped.parquet")) == 400
    fitting = next(each for each in _summary()["stages"] if each["name"] == "bridge")
    assert fitting["blocks_reused"] == fitting["blocks"] > 0


def test_a_cluster_gives_the_same_rows(task, cluster):
    assert main([*PAIRED, f"--scheduler={cluster.address}"]) == 0
    mapped = pd.read_parquet("run/mapped.parquet").drop(columns="id")
    np.testing.assert_allclose(mapped, task.fit().transform(task.source), atol=1e-3)


def test_a_map_and_a_run_do_not_share_a_folder(task, capsys):
    assert main(PAIRED) == 0
    labelled = pd.read_parquet("source.parquet").assign(label=["a", "b"] * 200)
    labelled.to_parquet("source.parquet")
    assert main(["run", *PAIRED[1:]]) == 2
    assert "holds a map" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(year=np.arange(400) % 7 + 2000), "one vector a row"),
        (lambda rows: rows.assign(id="s" + rows.index.astype(str).str[:2]), "s10"),
        (lambda rows: rows.assign(id="other" + rows["id"]), "s0"),
    ],
)
def test_bad_tables_are_refused(task, capsys, change, message):
    change(pd.read_parquet("source.parquet")).to_parquet("source.parquet")
    assert main(PAIRED) == 2
    assert message in capsys.readouterr().err
