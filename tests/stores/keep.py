"""Keep small run folders of today's formats, for every later release to open.

    python -m tests.stores.keep

It never replaces an archive, since what users stored does not change either.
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
from tests.targets import made

RUN = "run", "--source=source.parquet", "--target=target.parquet", "--pairs=pairs.parquet"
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


def main():
    name = Path(__file__).with_name(f"run{RUN_FORMAT}-model{MODEL_FORMAT}-work{WORK_FORMAT}")
    if name.with_suffix(".tar.xz").exists():
        sys.exit(f"{name.name} is kept already.")
    text = data.documents(rows=60, pairs=30)
    short = np.array([each[:50] for each in text.target], object)
    with TemporaryDirectory() as scratch:
        _keep(Path(scratch, "table"), data.blobs(rows=60, pairs=30))
        _keep(Path(scratch, "text"), replace(text, target=short))
        _keep(Path(scratch, "number"), made.measured(rows=60, pairs=30), "--task=number")
        _keep(Path(scratch, "tags"), made.tagged(rows=90, pairs=40), "--task=tags")
        for kind in ("text", "number", "tags"):
            shutil.rmtree(Path(scratch, kind, "run/work.zarr"))
        shutil.make_archive(str(name), "xztar", scratch)


if __name__ == "__main__":
    main()
