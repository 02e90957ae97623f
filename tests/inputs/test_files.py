import bz2
import gzip
import io
import lzma
import os
import pickle
import zipfile

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import zarr
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.spec import AbstractBufferedFile

from dtl.errors import InputError
from dtl.inputs import sizes
from dtl.inputs.columns import cells
from dtl.inputs.files import find_files
from dtl.inputs.labelling import labels
from dtl.inputs.links import pairs

X = np.array([[1.5, 2], [3, 4]])
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(label=["p", "q"])


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()


def zipped(content, *names):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return out.getvalue()


CONTENTS = {
    "csv": FRAME.to_csv(index=False).encode(),
    "tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "parquet": FRAME.to_parquet(),
    "xlsx": saved(lambda out: FRAME.to_excel(out, index=False)),
    "svm": b"1 1:1.5 2:2\n2 1:3 2:4\n",
    "npy": saved(lambda out: np.save(out, X)),
    "npz": saved(lambda out: np.savez(out, X)),
    "mtx": saved(lambda out: scipy.io.mmwrite(out, X)),
}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
}


@pytest.mark.parametrize("ending", [*COMPRESSORS, "zip"])
@pytest.mark.parametrize("kind", CONTENTS)
def test_compressed(read, write, small_parts, kind, ending):
    compress = COMPRESSORS.get(ending, lambda content: zipped(content, f"t.{kind}"))
    path = write(compress(CONTENTS[kind]), f"t.{kind}.{ending}")
    assert read(path).numbers.tolist() == X.tolist()


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_a_compressed_file_cut_short_is_refused(read, write, ending):
    content = COMPRESSORS[ending](("id,x\n" + "".join(f"{i},1\n" for i in range(999))).encode())
    with pytest.raises(InputError, match="Check that the file is complete"):
        read(write(content[:-20], f"t.csv.{ending}"))


class Remote(MemoryFileSystem):
    """Hands out files as object stores do: by ranges, with less than a local file's interface."""

    protocol = "remote"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("remote://"))

    def _open(self, path, mode="rb", **options):
        if mode != "rb":
            return super()._open(path, mode, **options)
        return AbstractBufferedFile(self, path, cache_type=options.get("cache_type", "readahead"))


fsspec.register_implementation("remote", Remote, clobber=True)


@pytest.fixture
def bucket(tmp_path):
    yield f"remote://{tmp_path.name}"
    Remote().rm(tmp_path.name, recursive=True)


@pytest.mark.parametrize("kind", CONTENTS)
def test_a_url_of_a_file_or_folder(read, bucket, kind):
    for i in range(2):
        Remote().pipe(f"{bucket}/{i}.{kind}", CONTENTS[kind])
    assert read(f"{bucket}/0.{kind}").numbers.tolist() == X.tolist()
    assert read(bucket).numbers.tolist() == X.tolist() * 2


class Lake(Remote):
    """Names files as adlfs does: `lake://box@account.net/a` is `box/a`."""

    protocol = "lake"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("lake://").replace("@account.net", ""))


@pytest.mark.parametrize("ending", ["", "/", "/d", "/d/*.csv", "/d/0.csv"])
def test_a_url_whose_start_is_rewritten_stays_a_url(read, bucket, ending):
    fsspec.register_implementation("lake", Lake, clobber=True)
    box = f"{bucket.replace('remote', 'lake', 1)}@account.net"
    Lake().pipe(f"{box}/d/0.csv", CONTENTS["csv"])
    assert [file.url for file in find_files(box + ending)] == [f"{box}/d/0.csv"]
    assert read(box + ending).numbers.tolist() == X.tolist()


def test_a_url_of_a_zarr_array(read, bucket):
    zarr.save_array(f"{bucket}/x.zarr", X)
    assert read(f"{bucket}/x.zarr").numbers.tolist() == X.tolist()


@pytest.mark.parametrize("kind", CONTENTS)
def test_parts_travel_without_a_file_system_or_its_credentials(read, bucket, monkeypatch, kind):
    monkeypatch.setitem(fsspec.config.conf, "remote", {"secret": "hunter2"})
    Remote().pipe(f"{bucket}/t.{kind}", CONTENTS[kind])
    sent = pickle.dumps(read(f"{bucket}/t.{kind}").table)
    assert b"hunter2" not in sent
    assert b"fsspec" not in sent
    (rows,) = pickle.loads(sent).parts[0].read(10)
    assert rows["numbers"].sum() == X.sum()


def test_a_password_in_a_url_is_refused_and_not_repeated(read):
    with pytest.raises(InputError, match="holds a password") as caught:
        read("remote://me:hunter2@bucket/t.csv")
    assert "hunter2" not in str(caught.value)


def test_fingerprints_follow_content_and_settings(read, write):
    def stamp(content, **settings):
        return read(write(content), **settings).table.parts[0].fingerprint

    first = stamp("x,y\n1,2\n")
    assert stamp("x,y\n1,2\n") == first
    assert stamp("x,y\n1,3\n") != first
    assert stamp("x,y\n1,2\n", ignore="y") != first


@pytest.mark.parametrize("given", ["d/t.csv", "d", "links"])
def test_a_large_file_that_keeps_its_size_and_time_is_seen_to_change(
    read, write, tmp_path, monkeypatch, given
):
    monkeypatch.setattr("dtl.inputs.files.HASHED_BYTES", 1)
    before = os.stat(path := write("x,y\n1,2\n", "d/t.csv"))
    (tmp_path / "links").mkdir()
    (tmp_path / "links/t.csv").symlink_to(path)
    first = read(tmp_path / given).table.fingerprint
    assert read(tmp_path / given).table.fingerprint == first
    while os.stat(path).st_ctime_ns == before.st_ctime_ns:  # the disk's clock moves in ticks
        write("x,y\n1,3\n", "d/t.csv")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(tmp_path / given).table.fingerprint != first


def test_a_zarr_array_that_keeps_its_sizes_and_times_is_seen_to_change(read, tmp_path):
    array = zarr.create_array(tmp_path / "x.zarr", data=X, compressors=None)
    first, before = read(tmp_path / "x.zarr"), os.stat(chunk := tmp_path / "x.zarr/c/0/0")
    array[:] = -X
    os.utime(chunk, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(tmp_path / "x.zarr").table.fingerprint != first.table.fingerprint


@pytest.mark.parametrize("given", ["d", "d/*/*.parquet", "d/year=1", "*"])
@pytest.mark.parametrize(("mark", "kind"), [("_delta_log", "Delta"), (".hoodie", "Hudi")])
def test_a_table_that_keeps_old_rows_is_refused(read, write, tmp_path, mark, kind, given):
    write("{}", f"d/{mark}/0.json")
    write(CONTENTS["parquet"], "d/year=1/a.parquet")
    with pytest.raises(InputError, match=f"{kind} format"):
        read(tmp_path / given)


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "t.csv", "no such file"),
        ({}, "*.csv", "no such file"),
        ({"t.parquet": b""}, "t.parquet", "is empty"),
        ({"t.pkl": b"x"}, "t.pkl", "'.pkl' is not that of a format"),
        ({"d/_SUCCESS": b""}, "d", "holds no data files"),
        ({"d/a.csv": b"x", "d/b.jsonl": b"x"}, "d", "several formats"),
        ({"t.zip": zipped(b"x", "a.csv", "b.csv")}, "t.zip", "holds 2 files"),
    ],
)
def test_refusals(read, write, tmp_path, files, path, message):
    for name, content in files.items():
        write(content, name)
    with pytest.raises(InputError, match=message):
        read(tmp_path / path)


@pytest.mark.parametrize("kind", ["parquet", "npy", "npz", "mtx", "svm"])
@pytest.mark.parametrize(("limit", "what"), [("MAX_ROWS", "rows"), ("MAX_FEATURES", "features")])
def test_limits_on_rows_and_features(read, write, monkeypatch, kind, limit, what):
    path = write(CONTENTS[kind], f"t.{kind}")
    monkeypatch.setattr(sizes, limit, 2)
    assert read(path).numbers.shape == (2, 2)
    monkeypatch.setattr(sizes, limit, 1)
    with pytest.raises(InputError, match=f"has 2 {what}, and the limit is 1"):
        read(path)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("%%MatrixMarket matrix coordinate real general\n9000000000 2 1\n1 1 1\n", "t.mtx"),
        ("1 2000000000:1\n", "t.svm"),
    ],
)
def test_an_enormous_shape_is_refused_before_it_is_allocated(read, write, content, name):
    with pytest.raises(InputError, match="the limit is"):
        read(write(content, name))


@pytest.mark.parametrize("row", ["a,{}", 'a,"{}\n"'])
def test_limit_on_a_cell(read, write, row):
    assert len(read(write("label,text\n" + row.format("x" * 200_000))).text[0]) >= 200_000
    with pytest.raises(InputError, match=r"row 2.* over the limit of 10,000,000 bytes"):
        read(write("label,text\n" + row.format("x" * (cells.MAX_CELL_BYTES + 1))))


def test_limits_on_classes_and_pairs(write, monkeypatch):
    names = np.arange(1001).astype(str).astype(object)
    assert len(labels.encode_classes(names[:1000], "s")[0]) == 1000
    with pytest.raises(InputError, match=r"1,001 classes.* the limit is 1,000"):
        labels.encode_classes(names, "s")
    monkeypatch.setattr(pairs, "MAX_PAIRS", 1)
    two = pairs.open_pairs(write("source_id,target_id\n1,1\n2,2\n"), "utf-8")
    with pytest.raises(InputError, match="over 1 pairs"):
        pairs.read_pairs(two, names, names)


def test_without_a_change_time_or_a_tag_the_content_is_read(read, write, monkeypatch):
    monkeypatch.setattr("dtl.inputs.files.HASHED_BYTES", 1)
    monkeypatch.setattr("dtl.inputs.files._HAS_CHANGE_TIME", False)
    before = os.stat(path := write("x,y\n1,2\n"))
    first = read(path).table.fingerprint
    os.utime(write("x,y\n1,3\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(path).table.fingerprint != first
