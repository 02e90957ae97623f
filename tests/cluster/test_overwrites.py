"""No command destroys what it reads, or adds a file to a folder that it reads as a table."""

import shutil

import pandas as pd
import pytest

from dtl import cli
from dtl.errors import InputError
from dtl.job.folder.overwrites import refuse_overwrites


@pytest.fixture
def here(job, monkeypatch):
    """A model, a folder of parts, and links to and from that folder."""
    monkeypatch.chdir(folder := job.folder)
    shutil.copytree(job.clean / "model.zarr", "model/model.zarr")
    for name in ("parts", "links", "old"):
        (folder / name).mkdir()
    shutil.copy(job.tables["target"], "parts/1.parquet")
    shutil.copy(job.tables["target"], "old/predictions.parquet")
    (folder / "alias").symlink_to("parts")
    (folder / "alias.parquet").symlink_to("parts/1.parquet")
    (folder / "links/1.parquet").symlink_to("../parts/1.parquet")
    (folder / "old_alias").symlink_to("old")
    (folder / "old/work.zarr").symlink_to("../parts")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "predict model parts/1.parquet --out parts/1.parquet",
        "predict model parts --out parts/1.parquet",
        "predict model parts --out parts/new.parquet",
        "predict model parts --out parts/below/new.parquet",
        "predict model parts --out alias/1.parquet",
        "predict model alias --out parts/new.parquet",
        "predict model alias.parquet --out parts/1.parquet",
        "predict model links --out parts/1.parquet",
        "predict model links --out links/1.parquet",
        "predict model parts/*.parquet --out alias/new.parquet",
        "predict model links/*.parquet --out parts/1.parquet",
        "predict model al*s/*.parquet --out parts/new.parquet",
        "predict model par* --out parts/new.csv",
        "predict model parts --out model/model.zarr/new.csv",
        "predict model parts --out old/predictions.parquet --set labels_file=old_alias",
        "run --source parts --out alias/run",
        "run --target parts/**/*.parquet --out parts/run",
        "run --pairs old/predictions.parquet --out old_alias",
        "run --source parts/1.parquet --out old",
        "submit --target alias --out parts/run",
        "screen parts --out alias",
    ],
)
def test_an_output_that_would_change_an_input_is_refused(job, here, capsys, command):
    before = contents(here)
    assert cli.main([*command.split(), "--scheduler", job.address]) == 2
    printed = capsys.readouterr().err
    assert "would overwrite the input" in printed or "lies within the input" in printed
    assert contents(here) == before


@pytest.mark.parametrize(
    ("given", "out"),
    [
        ("parts/1.parquet", "parts/new.csv"),
        ("parts/*.parquet", "parts/new.csv"),
        ("parts", "parts.csv"),
        ("parts", "model/new.csv"),
    ],
)
def test_an_output_beside_the_inputs_is_written(job, here, given, out):
    assert cli.main(["predict", "model", given, "--out", out, "--scheduler", job.address]) == 0
    assert len(pd.read_csv(out)) == len(pd.read_parquet("parts/1.parquet"))


@pytest.mark.parametrize("given", ["s3://bucket/parts", "s3a://bucket/parts/*.csv"])
def test_object_storage_is_guarded_under_any_of_its_names(given):
    refuse_overwrites(["s3://bucket/parts.csv", "/bucket/parts/new.csv"], [given])
    with pytest.raises(InputError, match="lies within the input"):
        refuse_overwrites(["s3://bucket/parts/new.csv"], [given])
