import gzip
import io
import sys

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp
import zarr
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from dtl.errors import InputError
from dtl.inputs.labelling.answers import read_labels
from dtl.inputs.matrices.annotated import write_with_obs
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema

X = np.random.default_rng(0).integers(0, 4, (60, 3)) / 2
Y = np.arange(60) % 3 - 1
LABELS = [str(label) for label in Y]
IDS = [f"{i:03}" for i in range(60)]
NAMES = ("a", "b", "c")

# Each form's writer, whether it stays sparse, and whether workers can share it.
FORMS = {
    "rows.npy": (np.save, False, True),
    "columns.npy": (lambda p, x: np.save(p, np.asfortranarray(x)), False, True),
    "big-endian.npy": (lambda p, x: np.save(p, x.astype(">f4")), False, True),
    "dense.npz": (np.savez_compressed, False, False),
    "csr.npz": (lambda p, x: sp.save_npz(p, sp.csr_matrix(x)), True, False),
    "csc.npz": (lambda p, x: sp.save_npz(p, sp.csc_array(x)), True, False),
    "coo.npz": (lambda p, x: sp.save_npz(p, sp.coo_array(x)), True, False),
    "dense.mtx": (scipy.io.mmwrite, False, False),
    "sparse.mtx": (lambda p, x: scipy.io.mmwrite(p, sp.coo_array(x)), True, False),
    "zero.svm": (lambda p, x: dump_svmlight_file(x, Y, str(p)), True, True),
    "one.svm": (lambda p, x: dump_svmlight_file(x, Y, str(p), zero_based=False), True, True),
    "3.zarr": (lambda p, x: zarr.create_array(p, data=x, chunks=(16, 2)), False, True),
    "2.zarr": (
        lambda p, x: zarr.create_array(p, data=x, chunks=(16, 2), zarr_format=2),
        False,
        True,
    ),
}


@pytest.fixture
def matrix(tmp_path):
    np.save(tmp_path / "x.npy", X)
    return tmp_path / "x.npy"


@pytest.mark.parametrize("form", FORMS)
def test_with_labels_and_names_beside(read, write, tmp_path, small_parts, form):
    save, sparse, shared = FORMS[form]
    save(tmp_path / form, X)
    found = read(
        tmp_path / form,
        labels_file=write("\n".join(LABELS[::-1]), "y.txt"),
        feature_names_file=write("a\nb\nc\n", "names.txt"),
    )
    assert_array_equal(found.numbers, X)
    assert (found.labels, found.names, found.ids) == (LABELS[::-1], NAMES, None)
    assert isinstance(found.stored, sp.csr_array if sparse else np.ndarray)
    assert (len(found.table.parts) > 1) == shared


@pytest.mark.parametrize("form", FORMS)
def test_an_infinite_value_names_its_row_and_column(read, write, tmp_path, small_parts, form):
    spoilt = X.copy()
    spoilt[50, 2] = 7.5
    if form.endswith("svm"):  # scikit-learn will not write it
        FORMS[form][0](tmp_path / form, spoilt)
        write((tmp_path / form).read_text().replace("7.5", "inf"), form)
    else:
        FORMS[form][0](tmp_path / form, np.where(spoilt == 7.5, np.inf, spoilt))
    with pytest.raises(InputError, match="row 51, column 'c': the value inf is infinite"):
        read(tmp_path / form, feature_names_file=write("a\nb\nc", "names.txt"), ignore="a")


@pytest.mark.parametrize("kind", ["npz", "zarr"])
def test_an_archive_holds_its_labels_ids_and_names(read, tmp_path, kind):
    arrays = {"X": X, "y": Y[:, None] * 1.0, "ids": np.array(IDS), "feature_names": np.array(NAMES)}
    path = tmp_path / f"all.{kind}"
    np.savez(path, **arrays) if kind == "npz" else zarr.save_group(path, zarr_format=2, **arrays)
    found = read(path)
    assert (found.ids, found.labels, found.names) == (IDS, LABELS, NAMES)
    assert_array_equal(found.numbers, X)
    assert [cells.tolist() for cells in read_labels(path, TableSettings()).values()] == [
        IDS,
        LABELS,
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", [np.array, sp.csr_matrix, sp.csc_matrix])
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_anndata(read, tmp_path, small_parts, kind, layout):
    obs = pd.DataFrame({"Cell Type": pd.Categorical([None, *LABELS[1:]]), "well": Y + 5}, IDS)
    cells = anndata.AnnData(layout(X.astype(np.float32)), obs, pd.DataFrame(index=list(NAMES)))
    getattr(cells, f"write_{kind}")(path := tmp_path / f"cells.{kind}")
    found = read(path, label_column="cell_type", pair_on="well")
    assert (found.ids, found.labels, found.names) == (IDS, ["", *LABELS[1:]], NAMES)
    assert found.keys[:3] == ["4", "5", "6"]
    assert found.numbers.dtype == np.float32
    assert_array_equal(found.numbers, X)
    assert "Did you mean 'Cell Type'" in read(path, label_column="Cell Typo").notes


@pytest.fixture
def cells(tmp_path):
    obs = pd.DataFrame({"label": LABELS}, IDS)
    stored = anndata.AnnData(X, obs, pd.DataFrame(index=list(NAMES)), uns={"lab": "B"})
    stored.layers = {"counts": sp.csr_matrix(2 * X), "both": X}
    stored.obsm = {"X_pca": X[:, :2] + 1, "both": X[:, :1]}
    stored.write_h5ad(tmp_path / "cells.h5ad")
    return str(tmp_path / "cells.h5ad")


def test_a_setting_chooses_a_layer_or_an_obsm_entry(read, cells, small_parts):
    counts, reduced = read(cells, layer="counts"), read(cells, layer="X_pca")
    assert (counts.names, reduced.names, reduced.ids) == (NAMES, ("X_pca[0]", "X_pca[1]"), IDS)
    assert_array_equal(counts.numbers, 2 * X)
    assert_array_equal(reduced.numbers, X[:, :2] + 1)
    assert counts.table.fingerprint != read(cells).table.fingerprint
    assert read(cells, layer="obsm/both").names == ("both[0]",)
    for name, problem in (("both", "more than one"), ("pca", "no")):
        with pytest.raises(InputError, match=rf"{problem} matrix '{name}'.*'obsm/X_pca'"):
            read(cells, layer=name)


def test_a_copy_gets_the_predictions_and_loses_nothing(cells, matrix, tmp_path):
    predicted = {"label": ["t"] * 60, "p_CD4/8": X[:, 0], "supported": Y > 0}
    predicted |= {"tags": [["a", "b"], []] * 30, "novelty": pa.nulls(60)}
    with open(tmp_path / "out.h5ad", "wb") as out:
        names = write_with_obs(cells, out, pa.table(predicted))
    copy = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert names == ["predicted_label", "p_CD4_8", "supported", "tags", "novelty"]
    assert list(copy.obs) == ["label", *names]
    assert copy.obs.loc["002"].tolist()[:5] == ["1", "t", X[2, 0], True, "a|b"]
    assert copy.obs["novelty"].isna().all()
    assert (copy.uns["lab"], copy.obsm["X_pca"].shape) == ("B", (60, 2))
    assert_array_equal(copy.X, X)
    assert list(anndata.read_h5ad(cells).obs) == ["label"]
    with pytest.raises(InputError, match=r"is not one \.h5ad file"):
        write_with_obs(str(matrix), io.BytesIO(), pa.table(predicted))


@pytest.mark.parametrize("prefix", ["", "sample1_"])
def test_cell_rangers_genes_are_never_read_as_rows(read, write, tmp_path, prefix):
    content = "%%MatrixMarket matrix coordinate integer general\n3 2 1\n1 2 7\n"
    matrix = write(content, f"cells/{prefix}matrix.mtx")
    assert read(matrix).numbers.shape == (3, 2)
    write("AAAC-1\nAAAG-1\n", f"cells/{prefix}barcodes.tsv")
    for path in (matrix, tmp_path / "cells", tmp_path / "cells/*.mtx"):
        with pytest.raises(InputError, match=r"Cell Ranger.*read_10x_mtx"):
            read(path)


def test_repeated_feature_names_are_made_distinct(read, write, matrix):
    found = read(matrix, feature_names_file=write("CD4\nCD4\nCD4-1\n", "genes.txt"))
    assert found.names == ("CD4", "CD4-2", "CD4-1")
    assert "repeated feature names are read as 'CD4-2'" in found.notes
    assert_array_equal(found.numbers, X)


def test_anndata_names_its_extra(read, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match=r"dask-transfer-learning\[anndata\]"):
        read(write("x", "cells.h5ad"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("y.txt", "NA\r\n\r\nT, naive\r\n\r\n"),
        ("y.csv", '\ufeffLabel\nNA\n\n"T, naive"\n'),
        ("y.csv", 'label\nNA\n""\n"T, naive"'),
        ("y.csv", "Cells;\nid;label\na;NA\nb;\nc;T, naive\n"),
        ("y.jsonl", '{"label": "NA"}\n{}\n{"label": "T, naive"}\n'),
    ],
)
def test_forms_of_a_file_of_labels(read, write, tmp_path, name, content):
    np.save(tmp_path / "x.npy", X[:3])
    found = read(tmp_path / "x.npy", labels_file=write(content, name))
    assert found.labels == ["NA", "", "T, naive"]


def test_ids_and_keys_come_from_a_table_beside(read, matrix, tmp_path, small_parts):
    pd.DataFrame({"id": IDS, "label": Y, "well": Y + 5}).to_parquet(tmp_path / "y.parquet")
    found = read(matrix, labels_file=str(tmp_path / "y.parquet"), pair_on="well", unlabeled=-1)
    assert (found.ids, found.labels[:3], found.keys[-3:]) == (IDS, ["", "0", "1"], ["4", "5", "6"])


def test_other_labels_change_the_fingerprint(read, matrix, tmp_path):
    stamps = set()
    for labels in (Y, Y, Y[::-1]):
        np.save(tmp_path / "y.npy", labels)
        stamps.add(read(matrix, labels_file=str(tmp_path / "y.npy")).table.parts[0].fingerprint)
    assert len(stamps) == 2


def test_columns_are_chosen_by_number_or_by_a_model(read, matrix):
    found = read(matrix, ignore="0", categorical="1")
    assert found.table.schema == Schema(("2",), ("1",))
    assert found.categories == [[f"{value:g}"] for value in X[:, 1]]
    found = read(matrix, expected=Schema(("2", "0")))
    assert_array_equal(found.numbers, X[:, [2, 0]])
    assert "does not use 1 of its columns" in found.notes
    with pytest.raises(InputError, match="no column '3', which the model was fitted on"):
        read(matrix, expected=Schema(("0", "3")))


def test_svmlight_names_columns_as_the_file_numbers_them(read, write):
    path = write("# made by hand\n+1 qid:4 1:0.5 3:2 # first\n\n-1.0\n2:1\n", "t.svm")
    found = read(path)
    assert (found.labels, found.names) == (["1", "-1", ""], ("1", "2", "3"))
    assert found.numbers.tolist() == [[0.5, 0, 2], [0, 0, 0], [0, 1, 0]]
    fitted = Schema(("0", "1", "2", "4"))
    assert read(path, expected=fitted).numbers.tolist() == [[0, 0.5, 0, 0], [0] * 4, [0, 0, 1, 0]]


def test_svmlight_finds_its_width_in_long_lines(read, write):
    found = read(write("1 qid:1 0:1 1:2 2:3 5:4 # 9:9\n2 1:1 2:1 3:1\n", "t.svm"))
    assert found.numbers.tolist() == [[1, 2, 3, 0, 0, 4], [0, 1, 1, 1, 0, 0]]


@pytest.mark.parametrize("kind", ["npy", "parquet"])
def test_a_compressed_file_is_unpacked_by_one_part(read, write, matrix, small_parts, kind):
    table = pd.DataFrame(X, columns=NAMES).to_parquet(row_group_size=5)
    content = matrix.read_bytes() if kind == "npy" else table
    found = read(write(gzip.compress(content), f"t.{kind}.gz"))
    assert len(found.table.parts) == 1
    assert_array_equal(found.numbers, X)


def test_svmlight_does_not_guess_where_names_start(read, write):
    names = write("a\nb\nc\n", "names.txt")
    with pytest.raises(InputError, match="may belong to 0 or to 1"):
        read(write("1 1:5 2:6\n", "t.svm"), feature_names_file=names)
    for line, values in (("1 0:0 1:5 2:6", [0, 5, 6]), ("1 1:5 2:6 3:0", [5, 6, 0])):
        assert read(write(line, "t.svm"), feature_names_file=names).numbers.tolist() == [values]


def test_svmlight_files_of_one_folder_share_their_columns(read, write, tmp_path):
    write("1 2:5\n", "out/part-0.libsvm")
    write("2 0:1\n", "out/part-1.libsvm")
    found = read(tmp_path / "out")
    assert (found.labels, found.numbers.tolist()) == (["1", "2"], [[0, 0, 5], [1, 0, 0]])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("1 1:1\n" * 90 + "1 1:one\n1 1:1\n", "t.svm", "row 91: '1 1:one' is not svmlight"),
        ("1 1:1\n1 1:1 2:1 9:1 3:1 4:1\n", "t.svm", "row 2: .* is not svmlight"),
        ("1 1:1\n1,2 1:1\n", "t.svm", "row 2.* several values"),
        ("# nothing\n", "t.svm", "has no features"),
        ("%%MatrixMarket matrix array real general\n% é\n1 1\n0,5\n", "t.mtx", "row 4: '0,5'"),
        ("%%MatrixMarket matrix array integer general\n1 1\n1.5\n", "t.mtx", "not all integers"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n", "t.mtx", "is complete"),
        *(("x,y\n1,2\n", f"t.{kind}", "cannot be read") for kind in ("npy", "npz", "mtx", "h5ad")),
    ],
)
def test_refusals_of_content(read, write, small_parts, content, name, message):
    with pytest.raises(InputError, match=message):
        read(write(content, name))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": Y}, r"the shape \(60,\)"),
        ({"X": X[:0]}, "is empty"),
        ({"X": X.astype(object)}, "values of type object"),
        ({"x_train": X, "x_test": X}, "Save the features as `X`"),
        ({"X": X, "y": Y.astype(object)}, "array 'y', holds pickled"),
        ({"X": X, "y": Y[1:]}, "60 rows, and 59 values"),
        ({"X": X, "y": np.eye(3)[Y]}, "several values"),
    ],
)
def test_refusals_of_arrays(read, tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.npz")


def test_refusals_of_what_lies_beside(read, write, matrix):
    with pytest.raises(InputError, match=r"has 3 labels, .* has 60 rows. Transpose"):
        read(matrix, labels_file=write("a\nb\nc\n", "y.txt"))
    with pytest.raises(InputError, match="has 59 labels"):
        read(matrix, labels_file=write("label\n" + "a\n" * 59, "y.txt"))
    with pytest.raises(InputError, match=r"has 4 feature names, .* a header must read `feature`"):
        read(matrix, feature_names_file=write("gene\na\nb\nc\n", "names.txt"))
    with pytest.raises(InputError, match="several columns, and no header"):
        read(matrix, labels_file=write("1,a\n" * 60, "y.csv"))
    with pytest.raises(InputError, match="several columns, and no header"):
        read(matrix, labels_file=write("1\ta\n" * 60, "y.tsv"))
    with pytest.raises(InputError, match="`labels_file` is for a matrix"):
        read(write("x\n1\n"), labels_file="y.txt")


def test_refusals_of_damaged_or_unlike_files(read, write, matrix, tmp_path):
    np.save(tmp_path / "x2.npy", X[:, :2])
    with pytest.raises(InputError, match="their columns differ"):
        read(tmp_path / "*.npy")
    with pytest.raises(InputError, match="Check that the file is complete"):
        read(write(matrix.read_bytes()[:-8], "cut.npy"))
    wild = sp.csr_array(X)
    wild.indices[0] = 99
    sp.save_npz(tmp_path / "wild.npz", wild)
    with pytest.raises(InputError, match="Check that the file is complete"):
        read(tmp_path / "wild.npz")
