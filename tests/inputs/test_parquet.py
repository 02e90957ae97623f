from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.spaces.rows import Schema


@pytest.fixture
def save(tmp_path):
    def save(columns, name="t.parquet", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize("row_group_size", [10, 203])
def test_parts_cover_the_rows_once_however_they_are_grouped(
    read, save, small_parts, row_group_size
):
    x = np.random.default_rng(0).random(203, np.float32)
    found = read(save({"id": np.arange(203), "x": x}, row_group_size=row_group_size))
    assert len(found.table.parts) >= 4
    assert len({part.fingerprint for part in found.table.parts}) == len(found.table.parts)
    assert found.ids == [str(i) for i in range(203)]
    assert found.numbers.dtype == np.float32
    assert_array_equal(found.numbers[:, 0], x)


def test_an_error_within_a_shared_row_group_names_its_row(read, save, small_parts):
    with pytest.raises(InputError, match="row 181, column 'x'"):
        read(save({"x": np.where(np.arange(200) == 180, np.inf, np.arange(200))}))


def test_a_spark_folder_or_a_glob_reads_in_numeric_order(read, save, write, tmp_path):
    for i in (10, 2, 1):
        save({"id": [i], "x": [i / 2]}, f"out/part-{i}.snappy.parquet")
    save({"id": pa.array([], pa.int64()), "x": pa.array([], pa.float64())}, "out/part-0.parquet")
    write("", "out/_SUCCESS")
    write("checksum", "out/.part-1.snappy.parquet.crc")
    assert read(tmp_path / "out").ids == ["1", "2", "10"]
    assert read(tmp_path / "out/part-1*.parquet").numbers.tolist() == [[0.5], [5]]


def test_partition_folders_give_a_column(read, tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "label": ["big cat", "dog"], "x": [1, 2]})
    frame.to_parquet(tmp_path / "out", partition_cols=["label"], index=False)
    found = read(tmp_path / "out")
    assert (found.ids, found.labels) == (["a", "b"], ["big cat", "dog"])


def test_files_may_order_and_spell_columns_differently(read, save, tmp_path):
    save({"id": ["a"], "x": [1], "y": [2]}, "out/0.parquet")
    save({"Y": [4.5], "x": [3], "ID": ["b"]}, "out/1.parquet")
    assert read(tmp_path / "out").numbers.tolist() == [[1, 2], [3, 4.5]]
    save({"id": ["c"], "x": [1]}, "out/2.parquet")
    with pytest.raises(InputError, match="only one of them has 'y'"):
        read(tmp_path / "out")


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 2)]
)
def test_a_list_column_is_an_embedding(read, save, kind):
    path = save({"v": pa.array([[1, 2], [3, None], [5, 6]], kind), "x": [7, 8, 9]})
    found = read(path)
    assert found.names == ("v[0]", "v[1]", "x")
    assert_array_equal(found.numbers, [[1, 2, 7], [3, np.nan, 8], [5, 6, 9]])
    assert_array_equal(read(path, expected=found.table.schema).numbers, found.numbers)
    with pytest.raises(InputError, match="lists of 3 numbers"):
        read(path, expected=Schema(("v[0]", "v[1]", "v[2]")))


def test_a_missing_embedding_is_missing_cells_and_a_short_one_an_error(read, save):
    assert_array_equal(read(save({"v": [None, [1, 2]]})).numbers, [[np.nan] * 2, [1, 2]])
    with pytest.raises(InputError, match="row 2, column 'v': the list holds 1 numbers"):
        read(save({"v": [[1, 2], [3]]}))


def test_every_type_of_number_keeps_its_value(read, save):
    columns = {
        "small": pa.array([1, None], pa.uint8()),
        "wide": pa.array([2**24 + 1, None], pa.int32()),
        "half": np.array([0.5, 2], np.float16),
        "money": [Decimal("0.10"), None],
        "flag": [None, True],
        "spelt": pa.array(["1.5", "2"], pa.large_string()),
    }
    expected = [[1, 2**24 + 1, 0.5, 0.1, np.nan, 1.5], [np.nan, np.nan, 2, np.nan, 1, 2]]
    assert_array_equal(read(save(columns)).numbers, expected)


def test_pandas_indexes_and_categories(read, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "kind": pd.Categorical(["1", "2", "1"])})
    frame.rename_axis("id").iloc[1:].to_parquet(tmp_path / "named.parquet")
    assert read(tmp_path / "named.parquet").ids == ["1", "2"]
    frame.iloc[[2, 0, 1]].to_parquet(tmp_path / "shuffled.parquet")
    assert read(tmp_path / "shuffled.parquet").table.schema == Schema(("x",), ("kind",))


def spark_vectors(*cells):
    fields = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32())}
    return pa.array(cells, pa.struct(fields | {"values": pa.list_(pa.float64())}))


def test_sparks_vectors_and_arrows_tensors_are_embeddings(read, save):
    dense, sparse = (1, None, None, [1, 2, 3]), (0, 3, [2], [4])
    found = read(save({"v": spark_vectors(sparse, None, dense, (0, 3, [], []))}))
    assert found.names == ("v[0]", "v[1]", "v[2]")
    assert_array_equal(found.numbers, [[0, 0, 4], [np.nan] * 3, [1, 2, 3], [0, 0, 0]])
    images = np.arange(8, dtype=np.float32).reshape(2, 2, 2)
    found = read(save({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(images)}))
    assert_array_equal(found.numbers, images.reshape(2, 4), strict=True)
    with pytest.raises(InputError, match="row 2, column 'v': the vector has an index beyond"):
        read(save({"v": spark_vectors(dense, (0, 3, [3], [1]))}))


def test_sparks_wide_vectors_stay_sparse(read, save):
    found = read(save({"x": [7, 8], "v": spark_vectors((0, 9000, [8999], [2]), (0, 9000, [], []))}))
    assert (found.stored.nnz, found.stored[0, 9000], found.stored[1, 0]) == (3, 2, 8)
    assert found.table.estimated_bytes < 1000


def test_text_stored_as_bytes_is_text(read, save):
    found = read(save({"city": ["Köln".encode(), None], "x": [b"1.5", b"2"]}))
    assert (found.categories, found.numbers.tolist()) == ([["Köln"], [""]], [[1.5], [2]])
    with pytest.raises(InputError, match="column 'image' holds values such as"):
        read(save({"image": [b"\x89PNG\xff"]}))


def test_whole_decimals_are_integers_as_ids_and_labels(read, save):
    cells = pa.array(map(Decimal, ["0", "70", "-1"]), pa.decimal128(38, 10))
    found = read(save({"id": cells, "label": cells, "x": [1, 2, 3]}))
    assert found.ids == found.labels == ["0", "70", "-1"]


def test_numbers_that_pandas_stored_as_categories_are_categories(read, write):
    path = write(pd.DataFrame({"zone": pd.Categorical([10, None, 20])}).to_parquet(), "t.parquet")
    assert read(path).categories == [["10"], [""], ["20"]]
    assert_array_equal(read(path, expected=Schema(("zone",))).numbers, [[10], [np.nan], [20]])


def test_refusals(read, save, write):
    with pytest.raises(InputError, match="no rows"):
        read(save({"x": pa.array([], pa.float32())}))
    with pytest.raises(InputError, match="cannot be read as parquet"):
        read(write(save({"x": [1]}).read_bytes()[:-9], "cut.parquet"))
    with pytest.raises(InputError, match="too large to keep its last digits"):
        read(save({"id": [1e18], "x": [1]}))
    with pytest.raises(InputError, match="row 2, column 'label': the cell holds several values"):
        read(save({"label": [["a"], ["a", "b"]], "x": [1, 2]}))
