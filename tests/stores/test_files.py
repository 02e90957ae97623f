"""Files are moved and removed by their very names, and are no more open than they should be."""

import os
import stat

import fsspec
import numpy as np
import pytest
import zarr

from dtl.errors import InputError, InputWarning, without_url_secrets
from dtl.job.folder import overwrites
from dtl.store import files, records


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("storage", ["", "memory://"])
def test_a_name_with_brackets_is_no_glob(tmp_path, storage):
    root = f"{storage}{tmp_path}"
    for name in ("run[1]/a/x", "run[1]/b", "run1/a/x", "run1/b"):
        files.write_bytes(f"{root}/{name}", name.encode())
    files.move_file(f"{root}/run[1]/b", f"{root}/moved")
    files.remove_folder(f"{root}/run[1]")
    filesystem, path = fsspec.url_to_fs(root)
    left = {filesystem.cat_file(name) for name in filesystem.find(path)}
    assert left == {b"run[1]/b", b"run1/a/x", b"run1/b"}
    assert files.names_in(root) == {"moved", "run1"}


def test_a_file_is_never_moved_into_a_folder_of_its_name(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(IsADirectoryError):
        files.write_bytes(f"{tmp_path}/out", b"new")
    assert [path.name for path in tmp_path.rglob("*")] == ["out"]


@pytest.mark.parametrize(
    ("given", "replaced", "expected"),
    [(0o644, None, 0o644), (0o600, None, 0o600), (0o640, 0o644, 0o640), (0o644, 0o600, 0o600)],
)
def test_a_file_is_as_closed_as_its_inputs_and_what_it_replaces(
    tmp_path, given, replaced, expected
):
    (open_folder := tmp_path / "open").mkdir()
    open_folder.chmod(0o755)
    for name, permissions in (("in.csv", given), ("out.csv", replaced)):
        if permissions:
            (open_folder / name).touch()
            (open_folder / name).chmod(permissions)
    before = os.umask(0o022)
    try:
        with files.whole_file(f"{open_folder}/out.csv", [f"{open_folder}/i*.csv"]) as file:
            assert mode(file.name) == expected
    finally:
        os.umask(before)
    assert mode(open_folder / "out.csv") == expected


def test_an_input_is_spared_on_a_disk_that_folds_case(tmp_path, monkeypatch):
    (tmp_path / "data.csv").touch()
    paths = [f"{tmp_path}/DATA.csv"], [f"{tmp_path}/data.csv"]
    overwrites.refuse_overwrites(*paths)
    monkeypatch.setattr(
        os.path, "lexists", lambda path: os.path.basename(path).lower() == "data.csv"
    )
    with pytest.raises(InputError, match="would overwrite the input"):
        overwrites.refuse_overwrites(*paths)


def test_stores_do_not_follow_zarrs_default_format(tmp_path):
    with zarr.config.set({"default_zarr_format": 2}):
        (block,) = records.write_records(f"{tmp_path}/s", [{"x": np.arange(3)}])
        assert records.read_attributes(f"{tmp_path}/s") and block["x"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://T0KEN@host/a.csv: no", "https://***@host/a.csv: no"),
        ("See http://host/a.csv?jwt=T0.KEN&b=1.", "See http://host/a.csv?***."),
        ("url='https://host/a?T0KEN'", "url='https://host/a?***'"),
        ("s3://box/a?code=T0KEN, s3://box/part-?.csv", "s3://box/a?***, s3://box/part-?.csv"),
    ],
)
def test_a_urls_user_and_query_are_hidden(text, shown):
    assert without_url_secrets(text) == str(InputError(text)) == str(InputWarning(text)) == shown
