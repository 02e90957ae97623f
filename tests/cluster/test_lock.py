"""The lock on an S3 server that loses races and replies, and on a disk that fails."""

import errno
import json
from dataclasses import asdict, replace

import fsspec
import pytest
import s3fs
from botocore.exceptions import ClientError
from s3fs.errors import translate_boto_error

from dtl.errors import InputError
from dtl.store import files, lock
from dtl.store.lock import Holder, Lock, holder_of
from tests.cluster.machines import until

LOST_RACES = [
    {"Code": "PreconditionFailed", "Condition": "If-None-Match"},
    {"Code": "PreconditionFailed"},
    {"Code": "ConditionalRequestConflict"},
]


@pytest.fixture(autouse=True)
def quick_beats(monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.01)


@pytest.fixture
def folder(endpoint, monkeypatch, tmp_path):
    options = {"key": "dummy", "secret": "dummy", "endpoint_url": endpoint}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    s3fs.S3FileSystem().mkdirs("locks", exist_ok=True)
    yield f"s3://locks/{tmp_path.name}"
    files.remove_folder("s3://locks")


def rival():
    return replace(Holder.this_process(), job="rival")


def fail_first_write(monkeypatch, answer, meanwhile):
    """Call `meanwhile` with the write itself, and then answer it with an error."""
    commit = s3fs.S3File.commit

    def failing(file):
        monkeypatch.setattr(s3fs.S3File, "commit", commit)
        meanwhile(lambda: commit(file))
        raise translate_boto_error(ClientError({"Error": answer}, "PutObject"))

    monkeypatch.setattr(s3fs.S3File, "commit", failing)


@pytest.mark.parametrize("answer", LOST_RACES, ids=str)
def test_the_loser_of_a_race_leaves_the_winners_lock(folder, monkeypatch, answer):
    fail_first_write(monkeypatch, answer, lambda _: Lock.take(folder, rival(), print))
    with pytest.raises(InputError, match="in use by another run"):
        Lock.take(folder, Holder.this_process(), print)
    assert holder_of(folder).job == "rival"


@pytest.mark.parametrize("answer", [*LOST_RACES, {"Code": "InternalError"}], ids=str)
def test_a_write_whose_reply_is_lost_holds_the_lock(folder, monkeypatch, answer):
    fail_first_write(monkeypatch, answer, lambda write: write())
    assert Lock.take(folder, Holder.this_process(), print).held()
    assert files.names_in(folder) == {"run.1.lock"}


def test_a_conflict_that_no_one_won_is_tried_again(folder, monkeypatch):
    fail_first_write(monkeypatch, LOST_RACES[-1], lambda _: None)
    assert Lock.take(folder, Holder.this_process(), print).held()


def test_a_lock_is_never_written_over(folder):
    files.create_json(url := f"{folder}/run.1.lock", {"job": "first"})
    with pytest.raises(OSError, match="pre-conditions"):
        files.create_json(url, {"job": "second"})
    assert files.read_json(url) == {"job": "first"}


def no_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_leaves_no_empty_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(json, "dumps", no_room)
    with pytest.raises(OSError, match="No space"):
        Lock.take(str(tmp_path), Holder.this_process(), print)
    assert not any(tmp_path.iterdir())


def test_a_lock_that_this_process_left_behind_runs_out(tmp_path):
    left = replace(Holder.this_process(), beat=0)
    files.write_json(f"{tmp_path}/run.1.lock", asdict(left))
    assert Lock.take(str(tmp_path), Holder.this_process(), print).held()


def test_a_failing_heartbeat_is_told_once_and_goes_on(tmp_path, monkeypatch):
    told, tries = [], []
    held = Lock.take(str(tmp_path), Holder.this_process(), told.append)
    with monkeypatch.context() as outage:
        outage.setattr(files, "write_json", lambda *_: no_room(tries.append(1)))
        held.keep_alive(lambda: {"stage": "knn"})
        until(lambda: len(tries) > 2)
    until(lambda: holder_of(str(tmp_path)).progress)
    held.release()
    (warning,) = told
    assert "cannot be renewed" in warning
    assert "No space left" in warning
