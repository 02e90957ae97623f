"""The manual's commands and examples run as printed, in a folder that `dtl demo` filled."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from dtl.inputs.tables import open_table
from dtl.numerics.arrays import dense
from dtl.settings.loading import load_job
from dtl.settings.tables import TableSettings
from tests.cluster.machines import Command
from tests.manual.pages import ROOT, examples
from tests.report.runs import hostile_documents


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "timeout": 600}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def _on_cluster(address, script, folder):
    """Run lines of plain `dtl` commands, sparing each the imports and a cluster of its own."""
    printed = ""
    for line in script.splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "dtl"
        on = ["--scheduler", address] if words[0] in ("run", "predict", "screen") else []
        printed += Command(folder, *words, *on).ends()
    return printed


@pytest.fixture
def follow(cluster, monkeypatch):
    """Give a call that runs a page's blocks in order, and returns what its commands print."""

    def following(page, folder, commands=None):
        monkeypatch.chdir(folder)
        commands = commands or partial(_on_cluster, cluster.address)
        printed, names = "", {"__name__": "__main__"}
        for language, text in examples(page):
            if language == "python":
                exec(compile(text, page, "exec"), names)
            elif language == "toml":
                (folder / "job.toml").write_text(text, "utf-8")
            else:
                assert language == "sh"
                printed += commands(text, folder)
        return printed

    return following


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    assert shell("dtl demo", folder).startswith("Verdict: reliable")
    return folder / "dtl-demo"


def test_readme(demo, follow):
    assert "Both domains in one picture" in (demo / "run/report.html").read_text("utf-8")
    pd.read_csv(demo / "target.csv").tail(7).to_csv(demo / "new.csv", index=False)
    printed = follow("README.md", demo, shell)
    assert "Verdict: reliable" in printed
    assert float(re.search(r"Accuracy (\S+)", printed)[1]) > 0.85
    assert len(pd.read_parquet(demo / "new.parquet")) == 7


def test_verdict(demo, follow):
    assert "Macro AUC 0.9" in follow("docs/verdict.md", demo)


def test_serving(demo, follow):
    assert "They are like those that the model was judged on" in follow("docs/serving.md", demo)


def test_sources(tmp_path, follow):
    follow("docs/sources.md", tmp_path)
    english, french = load_job(tmp_path / "job.toml", {}).sources
    assert (english.pairs, french.label_map["santé"]) == (None, "health")


def test_settings(demo, follow):
    assert "Target: about 1,097 rows" in follow("docs/settings.md", demo)
    assert not (demo / "tuned").exists()


def test_inputs(tmp_path, follow):
    assert follow("docs/inputs.md", tmp_path).count("0: width\n1: height") == 2
    paths = [path for path in tmp_path.iterdir() if path.stem[:5] in ("table", "matri", "embed")]
    assert len(paths) == 12
    for path in paths:
        settings = TableSettings(labels_file="labels.txt" if path.stem == "matrix" else None)
        (rows,) = open_table(str(path), settings).parts[0].read(10)
        assert dense(rows["numbers"])[:, 0].tolist() == [1.5, 2.5, 2, 0, 0, 1], path.name
        assert "".join(rows["labels"]) == "000111", path.name


@pytest.mark.parametrize("page", ["numbers", "tags"])
def test_other_tasks(tmp_path, follow, page):
    assert examples(f"docs/{page}.md")
    follow(f"docs/{page}.md", tmp_path)


@pytest.mark.parametrize(
    "guide", ["language", "sites", "cells", "instrument", "embeddings", "signals"]
)
def test_guide(tmp_path, monkeypatch, follow, guide):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "docs/guides/example_files.py")[guide](np.random.default_rng(0))
    printed = follow(f"docs/guides/{guide}.md", tmp_path)
    has_pairs = guide in ("language", "instrument")
    assert f"Verdict: {'reliable' if has_pairs else 'unchecked'}" in printed
    assert float(re.search(r"(?:Accuracy|R²) (\d\.\d+)", printed)[1]) > 0.9
    assert "source" in set(pd.read_csv(tmp_path / "run/features.csv")["domain"])
    if guide == "sites":
        assert "mean texture,roughness" in (tmp_path / "run/analogy.csv").read_text("utf-8-sig")
        sources = json.loads((tmp_path / "all/summary.json").read_text())["evidence"]["sources"]
        assert [each["weight"] > 0 for each in sources] == [True, True, False]


def test_shipping(tmp_path, monkeypatch, follow):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    runpy.run_path(ROOT / "docs/guides/example_files.py")["shipping"](np.random.default_rng(0))
    assert "The cheapest constant guess costs" in follow("docs/guides/shipping.md", tmp_path)
    assert list(tmp_path.glob("mlruns/**/model.zarr/records.zip"))


def test_api(tmp_path, monkeypatch, follow):
    """Hashed words stand in for the pretrained encoder, which would need torch and a download."""
    hashing = HashingVectorizer(n_features=384)
    encoder = SimpleNamespace(encode=lambda texts: hashing.transform(texts).toarray().astype("f4"))
    package = SimpleNamespace(SentenceTransformer=lambda name: encoder)
    monkeypatch.setitem(sys.modules, "sentence_transformers", package)
    names = "english.csv", "buginese.csv", "translations.csv"
    for name, table in zip(names, hostile_documents().values(), strict=True):
        table.to_csv(tmp_path / name, index=False)
    assert "Verdict: reliable" in follow("docs/api.md", tmp_path)
