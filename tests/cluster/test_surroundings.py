"""The job among other people's settings, files and servers."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from dtl import cli
from tests import data
from tests.stores.keep import dtl_in


@pytest.mark.parametrize("flag", ["--pairs", "--target", "--out", "--seed"])
def test_a_flag_that_is_given_twice_is_refused(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["run", flag, "1", f"{flag}=2"])
    assert f"{flag} is given twice" in capsys.readouterr().err


@pytest.fixture
def served(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_run_leaks_nothing_and_bears_other_defaults(tmp_path, served, monkeypatch, capsys):
    paths = data.blobs().write(tmp_path)
    source = pd.read_parquet(paths["source"]).replace({"label": {"a": "猫"}})
    source.to_csv(tmp_path / "source.csv", index=False)
    tmp_path.chmod(0o755)
    os.chmod(paths["target"], 0o600)
    monkeypatch.setenv("DASK_ARRAY__QUERY_PLANNING", "True")
    monkeypatch.setenv("ZARR_DEFAULT_ZARR_FORMAT", "2")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    url = f"http://T0KEN@{served}/source.csv?auth=T0KEN"
    tables = f"--source={url}", "--target=target.parquet", "--pairs=pairs.parquet"
    printed = dtl_in(tmp_path, "run", *tables, "--out=run", "--workers=1", stderr=True)
    printed += dtl_in(tmp_path, "inspect", url, stderr=True)
    assert "Verdict: reliable" in printed and "\\u732b" in printed and "T0KEN" not in printed
    for path in [tmp_path / "run", *(tmp_path / "run").rglob("*")]:
        assert not path.stat().st_mode & 0o077, path
        assert path.is_dir() or b"T0KEN" not in path.read_bytes(), path

    (tmp_path / "new.csv").mkdir()
    assert (
        cli.main(["predict", f"{tmp_path}/run", paths["target"], f"--out={tmp_path}/new.csv"]) == 2
    )
    assert "is a folder" in capsys.readouterr().err
