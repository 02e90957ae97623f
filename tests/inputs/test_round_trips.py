"""Writing a table in any supported form and reading it back changes nothing."""

import json
from unittest import mock

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from dtl.inputs.formats import scan

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=15)
# Workbooks and svmlight keep 15 or 16 digits, so every form gets values that need fewer.
VALUES = st.just(0.0) | st.builds(
    lambda digits, exponent: float(f"{digits}e{exponent}"),
    st.integers(-(10**9), 10**9),
    st.integers(-20, 20),
)
WORDS = st.text("ab07,;|\t\n\"' é日", max_size=12)
LABELS = st.sampled_from(["", "cat", "-1", "0", "NA", "None", "01", "1.5", "a b", "日本"])
IDS = st.text('07ab,;"é', min_size=1, max_size=4)


@st.composite
def frames(draw):
    n_rows = draw(st.integers(1, 12))

    def column(cells, unique=False):
        return draw(st.lists(cells, min_size=n_rows, max_size=n_rows, unique=unique))

    columns = {"id": column(IDS, unique=True), "label": column(LABELS), "text": column(WORDS)}
    columns |= {name: column(VALUES | st.just(np.nan)) for name in ("x", "y")}
    columns["kind"] = column(st.sampled_from(["", "red", "dark, blue", "7"]))
    return pd.DataFrame(columns)[draw(st.permutations(list(columns)))]


def json_lines(frame, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))


TABLES = {
    "plain.csv": lambda f, p: f.to_csv(p, index=False),
    "index.csv.gz": lambda f, p: f.to_csv(p),
    "quoted.csv": lambda f, p: f.to_csv(p, index=False, quoting=1),
    "excel.csv": lambda f, p: f.to_csv(
        p, index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "t.tsv": lambda f, p: f.to_csv(p, index=False, sep="\t"),
    "t.jsonl": json_lines,
    "t.parquet": lambda f, p: f.to_parquet(p, row_group_size=5),
    "t.xlsx": lambda f, p: f.to_excel(p, index=False),
}


@pytest.mark.parametrize("form", TABLES)
@QUICK
@given(frame=frames(), part_bytes=st.sampled_from([64, 1 << 20]), block_rows=st.integers(1, 20))
def test_tables(read, tmp_path_factory, form, frame, part_bytes, block_rows):
    TABLES[form](frame, path := tmp_path_factory.mktemp("trip") / form)
    with mock.patch.object(scan, "PART_BYTES", part_bytes):
        found = read(path, block_rows=block_rows, columns="x,y", categorical="kind")
    assert found.ids == frame["id"].tolist()
    assert found.labels == frame["label"].tolist()
    assert found.text == frame["text"].tolist()
    assert found.categories == frame[["kind"]].to_numpy().tolist()
    assert_array_equal(found.numbers, frame[list(found.names)])
    assert sorted(found.names) == ["x", "y"]


def svmlight(path, x):
    # With its zeros written out, the file states its width.
    full = sp.csr_array(np.ones_like(x))
    full.data = x.ravel()
    dump_svmlight_file(full, np.zeros(len(x)), str(path))


MATRICES = {
    "t.npy": np.save,
    "columns.npy": lambda p, x: np.save(p, np.asfortranarray(x)),
    "t.npz": np.savez,
    "sparse.npz": lambda p, x: sp.save_npz(p, sp.csr_array(x)),
    "t.mtx": lambda p, x: scipy.io.mmwrite(p, sp.coo_array(x)),
    "t.svm": svmlight,
    "t.zarr": lambda p, x: zarr.create_array(p, data=x, chunks=(4, 3)),
    "t.h5ad": lambda p, x: anndata.AnnData(sp.csr_matrix(x)).write_h5ad(p),
}


@pytest.mark.parametrize("form", MATRICES)
@QUICK
@given(x=arrays(float, array_shapes(min_dims=2, max_dims=2), elements=VALUES), data=st.data())
def test_matrices(read, tmp_path_factory, form, x, data):
    folder = tmp_path_factory.mktemp("trip")
    labels = data.draw(st.lists(LABELS, min_size=len(x), max_size=len(x)))
    (folder / "y.txt").write_text("".join(f"{label}\n" for label in labels), "utf-8")
    MATRICES[form](folder / form, x)
    with mock.patch.object(scan, "PART_BYTES", 64):
        found = read(folder / form, block_rows=3, labels_file=str(folder / "y.txt"))
    assert found.labels == labels
    assert_array_equal(found.numbers, x)
