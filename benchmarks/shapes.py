"""Made-up tasks of awkward shapes, for time and memory. Any pairs are their first rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

from jobs import public_data


def _pairs(n_pairs: int) -> pd.DataFrame:
    return pd.DataFrame({"source_id": np.arange(n_pairs), "target_id": np.arange(n_pairs)})


def _write(folder: Path, source: np.ndarray, target: np.ndarray, classes: np.ndarray) -> None:
    n_pairs = len(classes) // 3
    tables = public_data.paired_tables(
        source, classes[n_pairs:], target, classes[n_pairs:], n_pairs
    )
    public_data.write_tables(tables, folder)


def write_blobs(folder: Path, n_rows: int, width: int, n_classes: int) -> None:
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % n_classes
    source, target = (
        rng.standard_normal((n_classes, width), np.float32)[classes]
        + rng.standard_normal((n_rows, width), np.float32)
        for _ in range(2)
    )
    _write(folder, source, target, classes)


def write_sites(folder: Path, n_rows: int, width: int, n_classes: int, n_sources: int) -> None:
    """Tables with the same columns, each with a shift of its own, and no pairs."""
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % n_classes
    centres = rng.standard_normal((n_classes, width), np.float32) / 3
    for name in ("target", *(f"source.{number}" for number in range(n_sources))):
        X = centres[classes] + rng.standard_normal((n_rows, width), np.float32) + rng.random(width)
        table = pd.DataFrame(X, dtype=np.float32).add_prefix("sensor ")
        table = table if name == "target" else table.assign(label=classes)
        table.to_parquet(folder / f"{name}.parquet")


def write_compressed(folder: Path, n_rows: int, width: int, n_classes: int) -> None:
    """As `write_sites` with one source, in gzipped CSV files with a column `site` of 8 batches."""
    write_sites(folder, n_rows, width, n_classes, 1)
    for path in list(folder.glob("*.parquet")):
        table = pd.read_parquet(path).round(3).assign(site=np.arange(n_rows) * 8 // n_rows)
        table.to_csv(path.with_suffix(".csv.gz"), index=False)
        path.unlink()


def write_long_documents(folder: Path, n_rows: int, n_words: int) -> None:
    """Words follow Zipf's law, in an order that shifts with the class."""
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % 4
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    sides = []
    for _ in range(2):
        words = np.array(["".join(each) for each in rng.choice(letters, (100_000, 7))], object)
        drawn = (rng.zipf(1.25, n_words) + 50 * own for own in classes)
        sides.append(np.array([" ".join(words[each % len(words)]) for each in drawn], object))
    _write(folder, sides[0], sides[1], classes)


def write_wide_sparse(folder: Path, n_rows: int, width: int, n_classes: int) -> None:
    """Each row has eight columns that are typical of its class, and eight that are not."""
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % n_classes
    for name in ("source", "target"):
        typical = rng.integers(width, size=(n_classes, 12))
        own = typical[classes[:, None], rng.integers(12, size=(n_rows, 8))]
        columns = np.c_[own, rng.integers(width, size=(n_rows, 8))].astype(np.int32)
        columns[0, -1] = width - 1
        rows = np.arange(n_rows, dtype=np.int32).repeat(16)
        X = sp.csr_array((np.ones(columns.size), (rows, columns.ravel())), (n_rows, width))
        if name == "source":
            dump_svmlight_file(X, classes, str(folder / "source.svm"))
        else:
            sp.save_npz(folder / "target.npz", X)
    _pairs(n_rows // 3).to_parquet(folder / "pairs.parquet")
