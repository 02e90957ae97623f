"""Keep small run folders of today's formats, for every later release to open.

    python -m tests.stores.keep

It writes the archive anew, unless a release has those formats: what users stored does not change.
"""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from dtl.model.record import MODEL_FORMAT
from dtl.store.folder import RUN_FORMAT
from dtl.store.work import WORK_FORMAT
from tests import data
from tests.mapping.models import embedded
from tests.targets import made

RUN = "run", "--source=source.parquet", "--target=target.parquet", "--pairs=pairs.parquet"
RELEASED = "run1-model1-work1", "run1-model2-work2", "run2-model3-work2", "run3-model4-work2"
SMALL = "--out=run", "--workers=1", "--set=rank=8"


def dtl_in(folder, *words, stderr=False):
    done = subprocess.run(
        [sys.executable, "-m", "dtl", *words], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + (done.stderr if stderr else "")


def _keep(folder, task, *flags):
    """The table's target gains a column of categories and a missing cell."""
    folder.mkdir()
    task.write(folder)
    if task.target.ndim == 2:
        target = pd.read_parquet(folder / "target.parquet")
        target.loc[3, "x0"] = np.nan
        target["side"] = np.where(target["x1"] > 0, "east", "west")
        target.to_parquet(folder / "target.parquet")
    dtl_in(folder, *RUN, *SMALL, *flags)
    dtl_in(folder, "predict", "run", "target.parquet", "--out=scored.parquet")


def keep_batches(folder):
    """A saved estimator, whose classes are integers and whose two sites have a model each."""
    folder.mkdir()
    task = data.blobs(rows=80, pairs=40)
    target = pd.DataFrame(task.target).add_prefix("x").assign(site=np.resize(["n", "s"], 80))
    task = replace(task, target=target, labels=pd.Series(pd.factorize(task.labels)[0] * 10))
    task = replace(task, labels=task.labels.where(task.labels >= 0).astype("Int64"))
    model = task.fit(settings={"target.batch_column": "site", "rank": 8})
    model.save(folder / "model.zarr")
    target.to_parquet(folder / "target.parquet")
    model.predict_frame(target).to_parquet(folder / "scored.parquet")


def keep_map(folder):
    folder.mkdir()
    embedded(rows=60).write(folder)
    dtl_in(folder, "map", *RUN[1:3], "--pairs=pairs.csv", "--out=run")
    shutil.rmtree(folder / "run/work.zarr")


def main():
    name = Path(__file__).with_name(f"run{RUN_FORMAT}-model{MODEL_FORMAT}-work{WORK_FORMAT}")
    if name.name in RELEASED:
        sys.exit(f"{name.name} is released. Raise the version of the format that has changed.")
    text = data.documents(rows=60, pairs=30)
    short = np.array([each[:50] for each in text.target], object)
    with TemporaryDirectory() as scratch:
        _keep(Path(scratch, "table"), data.blobs(rows=60, pairs=30))
        _keep(Path(scratch, "text"), replace(text, target=short))
        _keep(Path(scratch, "number"), made.measured(rows=60, pairs=30), "--task=number")
        _keep(Path(scratch, "tags"), made.tagged(rows=90, pairs=40), "--task=tags")
        keep_batches(Path(scratch, "batches"))
        keep_map(Path(scratch, "map"))
        for kind in ("text", "number", "tags"):
            shutil.rmtree(Path(scratch, kind, "run/work.zarr"))
        shutil.make_archive(str(name), "xztar", scratch)


if __name__ == "__main__":
    main()
