"""The real pipeline on scikit-learn's digits, cut into two unequal parts."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from dtl.errors import InputError
from dtl.job.run import run
from dtl.report.wording import describe
from dtl.settings.loading import load_job

SOURCE_COLUMNS, PAIRS, LABELLED = 3, 300, 700
FILES = ("source.csv", "target.csv", "pairs.csv", "truth.csv")


def _table(images: np.ndarray, rows: np.ndarray, name: str) -> pd.DataFrame:
    pixels = pd.DataFrame(images[rows].reshape(len(rows), -1).astype(int), index=rows)
    return pixels.add_prefix(f"{name}_").rename_axis("id")


def demo_tables() -> dict[str, pd.DataFrame]:
    """Return the demo's tables, by file name.

    The source has the left part of each image, with labels. The target has the right part of other
    images. Some unlabelled images are in both, as pairs.
    """
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    paired, labelled, unseen = np.split(order, [PAIRS, PAIRS + LABELLED])
    labels = pd.Series(digits.target, name="label", dtype="Int64").rename_axis("id")
    source = _table(digits.images[:, :, :SOURCE_COLUMNS], np.r_[paired, labelled], "left")
    source.insert(0, "label", labels[labelled])
    target = _table(digits.images[:, :, SOURCE_COLUMNS:], np.r_[paired, unseen], "right")
    pairs = pd.DataFrame({"source_id": paired, "target_id": paired})
    tables = source.reset_index(), target.reset_index(), pairs, labels[unseen].reset_index()
    return dict(zip(FILES, tables, strict=True))


def demo(out: str) -> str:
    """Write the inputs to `out`, run on them into `out`/run, and return what to print."""
    folder, tables = Path(out).absolute(), demo_tables()
    texts = {folder / name: table.to_csv(index=False).encode() for name, table in tables.items()}
    for path, text in texts.items():
        if folder.is_file() or (path.exists() and path.read_bytes() != text):
            raise InputError(f"The demo would overwrite {path}. Choose another folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        if not path.exists():
            path.write_bytes(text)
    flags = {name: str(folder / f"{name}.csv") for name in ("source", "target", "pairs")}
    summary = run(load_job(None, flags | {"out": str(folder / "run")}))
    truth = tables["truth.csv"].astype(str).set_index("id")["label"]
    predicted = pd.read_parquet(folder / "run/predictions.parquet").set_index("id")["label"]
    return (
        f"{describe(summary, out + '/run')}\n\n"
        f"The demo had labels for the left {SOURCE_COLUMNS} pixel columns of {LABELLED} digits, "
        f"and {PAIRS} unlabelled pairs.\nOn the right {8 - SOURCE_COLUMNS} columns of "
        f"{len(truth)} other digits: accuracy {(predicted[truth.index] == truth).mean():.1%}, "
        f"chance {1 / truth.nunique():.0%}.\n"
        "dtl gains most on text in two languages. To try that, follow docs/guides/language.md."
    )
