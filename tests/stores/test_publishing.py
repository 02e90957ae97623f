"""A model or a report is the old one or the new one, whole, for every reader at every moment."""

import errno
import os
import shutil
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.model.record import open_model, save_model
from dtl.store import archive, files, records
from dtl.store.fingerprints import fingerprint
from tests import data
from tests.cluster.machines import CONTEXT, limit_file_size, start

TASK = data.blobs(rows=90, pairs=40)
FILES = {"records.zip", "zarr.json"}


@pytest.fixture(scope="module")
def fitted():
    return TASK.fit(settings={"rank": 8})


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A model of format 3, which is a folder of many files."""
    folder = tmp_path_factory.mktemp("earlier")
    shutil.unpack_archive(
        Path(__file__).with_name("run2-model3-work2.tar.xz"), folder, filter="data"
    )
    return folder / "table/run/model.zarr"


@pytest.fixture(scope="module")
def models(fitted):
    """Two models that differ in every scorer."""
    model = fitted._model
    return model, replace(model, scorers=[each.scaled(-1.0) for each in model.scorers])


def identity(model):
    return fingerprint([[each.bias, each.scale] for each in model.scorers])


def identities(models, tmp_path):
    """Opening a model may merge its scorers, so each is known by what a stored copy gives."""
    for number, model in enumerate(models):
        save_model(model, url := f"{tmp_path}/copy{number}")
        yield identity(open_model(url))


@contextmanager
def reader_beside(url, allowed):
    done = threading.Event()

    def read():
        while True:
            assert identity(open_model(url)) in allowed
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            yield
        finally:
            done.set()
        reading.result()


def _save_for_ever(models, url, begun):
    begun.set()
    while True:
        for model in models:
            save_model(model, url)


def test_fifty_kills_leave_a_model_and_a_reader_never_fails(models, earlier, tmp_path):
    """Every fifth kill meets a model of format 3, which the save also has to clear away."""
    allowed = {*identities(models, tmp_path), identity(open_model(str(earlier)))}
    for number, delay in enumerate(np.random.default_rng(0).uniform(0, 0.06, 50)):
        if number % 5 == 0:
            url = str(shutil.copytree(earlier, tmp_path / f"model{number}.zarr"))
        writer = start(_save_for_ever, models, url, begun := CONTEXT.Event())
        assert begun.wait(60)
        with reader_beside(url, allowed):
            time.sleep(delay)
            assert writer.is_alive()
            writer.kill()
            writer.join()
        assert identity(open_model(url)) in allowed
        if number % 5 == 4:
            save_model(models[0], url)
            assert set(os.listdir(url)) == FILES


def test_two_writers_and_a_reader_on_a_disk(models, tmp_path):
    assert_writers_are_safe(f"{tmp_path}/model.zarr", models, tmp_path, rounds=15)


def assert_writers_are_safe(url, models, tmp_path, rounds):
    def save_often(model):
        for _ in range(rounds):
            save_model(model, url)

    allowed = set(identities(models, tmp_path))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(save_model, models, [url, url]))  # where there is no model yet
        with reader_beside(url, allowed):
            list(pool.map(save_often, models))
    assert files.names_in(url) == FILES


def test_a_reader_of_an_earlier_format_gets_the_model_that_replaces_it(
    models, earlier, tmp_path, monkeypatch
):
    url, read = str(shutil.copytree(earlier, tmp_path / "model.zarr")), records.read_array

    def read_then_lose_the_rest(*arguments):
        array = read(*arguments)
        save_model(models[0], url)
        return array

    expected = next(identities(models, tmp_path))
    monkeypatch.setattr(records, "read_array", read_then_lose_the_rest)
    assert identity(open_model(url)) == expected


def test_an_earlier_format_is_replaced_where_files_cannot_be_renamed(models, earlier, tmp_path):
    url = f"memory://{tmp_path}/model.zarr"
    for path in filter(Path.is_file, earlier.rglob("*")):
        files.write_bytes(f"{url}/{path.relative_to(earlier)}", path.read_bytes())
    allowed = [identity(open_model(url)), next(identities(models, tmp_path))]
    with reader_beside(url, allowed):
        save_model(models[0], url)
    assert identity(open_model(url)) == allowed[1]
    assert files.names_in(url) == FILES


def _write_on_a_full_disk(estimator, method, path):
    limit_file_size(2000)
    try:
        getattr(estimator, method)(path)
    except OSError as error:
        return error.errno


@pytest.mark.parametrize("method", ["save", "report"])
def test_a_full_disk_leaves_the_old_one(fitted, tmp_path, method):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    getattr(fitted, method)(path := tmp_path / "kept")
    before = contents()
    (writer := start(_write_on_a_full_disk, fitted, method, path)).join()
    assert writer.exitcode == errno.EFBIG
    assert contents() == before


@pytest.mark.parametrize("left", ["records.zip.0a1b2c3d.partial", "0.prior.values/zarr.json"])
def test_what_a_killed_first_save_left_does_not_block_the_next(fitted, tmp_path, left):
    files.write_bytes(f"{tmp_path}/{left}", b"half")
    fitted.save(tmp_path)
    (tmp_path / "zarr.json").unlink()  # as after a kill between the two files
    assert dtl.load_model(tmp_path).verdict_ == fitted.verdict_
    (tmp_path / "notes.txt").write_text("mine")
    fitted.save(tmp_path)
    assert set(os.listdir(tmp_path)) == FILES | {"notes.txt"}


def test_a_model_of_a_later_release_is_refused(tmp_path):
    archive.write_archive(str(tmp_path), [], format="dtl-model", format_version=99)
    with pytest.raises(dtl.InputError, match="Upgrade dtl"):
        dtl.load_model(tmp_path)


def test_what_batches_share_is_stored_once(fitted, tmp_path):
    model = fitted._model
    save_model(model, f"{tmp_path}/one")
    save_model(replace(model, batches=dict.fromkeys("abcdefghij", model)), f"{tmp_path}/many")
    one, many = (zipfile.ZipFile(tmp_path / name / "records.zip") for name in ("one", "many"))
    assert one.namelist() == many.namelist()
    assert len(open_model(f"{tmp_path}/many").batches) == 10


@pytest.mark.parametrize(
    "classes", [[3, 10, -7], [False, True, True], [1.0, 2.0, 4.0], ["1", "2", "x"]], ids=str
)
@pytest.mark.parametrize("dtype", [None, object])
def test_classes_and_evidence_come_back_as_they_were(classes, dtype, tmp_path):
    source = pd.DataFrame(TASK.target).add_prefix("dose ")
    y = np.array(classes, dtype)[pd.factorize(TASK.truth)[0]]
    model = dtl.TransferClassifier().fit(source + 0.01, source=dtl.Domain(source, y))
    model.save(tmp_path)
    stored = dtl.load_model(tmp_path)
    assert stored.classes_.dtype == model.classes_.dtype
    assert repr(stored.predict(source).tolist()) == repr(model.predict(source).tolist())
    assert np.mean(stored.predict(source) == y) > 0.8
    assert stored.evidence_ == model.evidence_


def test_tags_that_came_as_a_matrix_come_back_as_one(tmp_path):
    source = pd.DataFrame(TASK.target).add_prefix("dose ")
    y = pd.get_dummies(TASK.truth).to_numpy(int)
    model = dtl.TransferClassifier().fit(source + 0.01, source=dtl.Domain(source, y))
    model.save(tmp_path)
    np.testing.assert_array_equal(dtl.load_model(tmp_path).predict(source), model.predict(source))
