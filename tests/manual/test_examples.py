"""The manual's commands and examples run as printed, in a folder that `dtl demo` filled."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from dtl.inputs.tables import open_table
from dtl.numerics.arrays import dense
from dtl.settings.tables import TableSettings
from tests.manual.pages import examples
from tests.report.runs import hostile_documents


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "timeout": 600}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def follow(page, folder):
    """Run a page's blocks in order, and return what its commands print."""
    printed, names = "", {}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page, "exec"), names)
        elif language == "toml":
            (folder / "job.toml").write_text(text, "utf-8")
        else:
            assert language == "sh"
            printed += shell(text, folder)
    return printed


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    assert shell("dtl demo", folder).startswith("Verdict: reliable")
    return folder / "dtl-demo"


def test_readme(demo):
    assert "Both domains in one picture" in (demo / "run/report.html").read_text("utf-8")
    pd.read_csv(demo / "target.csv").tail(7).to_csv(demo / "new.csv", index=False)
    printed = follow("README.md", demo)
    assert "Verdict: reliable" in printed
    assert float(re.search(r"Accuracy (\S+)", printed)[1]) > 0.85
    assert len(pd.read_parquet(demo / "new.parquet")) == 7


def test_verdict(demo, monkeypatch):
    monkeypatch.chdir(demo)
    assert "Macro AUC 0.9" in follow("docs/verdict.md", demo)


def test_settings(demo):
    assert "memory" in follow("docs/settings.md", demo).lower()
    assert not (demo / "tuned").exists()


def test_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow("docs/inputs.md", tmp_path).count("0: width\n1: height") == 2
    paths = [path for path in tmp_path.iterdir() if path.stem[:5] in ("table", "matri", "embed")]
    assert len(paths) == 12
    for path in paths:
        settings = TableSettings(labels_file="labels.txt" if path.stem == "matrix" else None)
        (rows,) = open_table(str(path), settings).parts[0].read(10)
        assert dense(rows["numbers"])[:, 0].tolist() == [1.5, 2.5, 2, 0, 0, 1], path.name
        assert "".join(rows["labels"]) == "000111", path.name


def test_api(tmp_path, monkeypatch):
    """Hashed words stand in for the pretrained encoder, which would need torch and a download."""
    hashing = HashingVectorizer(n_features=384)
    encoder = SimpleNamespace(encode=lambda texts: hashing.transform(texts).toarray().astype("f4"))
    package = SimpleNamespace(SentenceTransformer=lambda name: encoder)
    monkeypatch.setitem(sys.modules, "sentence_transformers", package)
    monkeypatch.chdir(tmp_path)
    names = "english.csv", "buginese.csv", "translations.csv"
    for name, table in zip(names, hostile_documents().values(), strict=True):
        table.to_csv(name, index=False)
    assert "Verdict: reliable" in follow("docs/api.md", tmp_path)
