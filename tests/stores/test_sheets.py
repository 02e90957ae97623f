"""No edit of a sheet is discarded, wherever a run is cut short."""

from contextlib import suppress
from itertools import count

import pytest

from dtl.errors import InputError
from dtl.job.folder.attempt import folder_for
from dtl.settings.loading import load_job
from dtl.store import files
from dtl.store.folder import RunFolder
from dtl.store.sheets import ANALOGY, CHECK_NEXT, PAIR_NEXT, RECORD, Sheets, digest

NAMES = (PAIR_NEXT, CHECK_NEXT, ANALOGY)


def write(url, content):
    with files.new_file(url) as file:
        file.write(content)


def publish(folder, content, given=()):
    for name in NAMES:
        write(folder.staged(name), content)
    written = [*folder.sheets().written, digest(content)]
    Sheets(folder.url, written, given=given).save(folder.staged(RECORD))
    folder.publish({"status": "done"})


def contents(folder):
    filesystem, path = files.locate(folder.url)
    return {
        name[len(path) + 1 :]: filesystem.cat(name) for name in filesystem.glob(f"{path}/**/*.csv")
    }


def die_at(last, monkeypatch):
    """Stop at one move, having copied but not yet deleted, as in object storage."""
    move, moves = files.move_file, count()

    def dying(origin, url):
        if next(moves) < last:
            return move(origin, url)
        filesystem, path = files.locate(origin)
        write(url, filesystem.cat(path))
        raise KeyboardInterrupt

    monkeypatch.setattr(files, "move_file", dying)


@pytest.mark.parametrize("storage", ["", "memory://"])
@pytest.mark.parametrize("last", range(8))
def test_edits_outlive_a_kill(tmp_path, monkeypatch, storage, last):
    publish(folder := RunFolder(f"{storage}{tmp_path}"), b"first")
    for name in NAMES:
        write(f"{folder.url}/{name}", f"my {name}".encode())
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        die_at(last, patch)
        publish(folder, b"second", given=[ANALOGY])
    folder.recover()
    if contents(folder)[PAIR_NEXT] != b"second":  # it died before its outputs were whole
        publish(folder, b"second", given=[ANALOGY])
    assert contents(folder) == {
        PAIR_NEXT: b"second",
        "edits/pair_next.1.csv": b"my pair_next.csv",
        CHECK_NEXT: b"my check_next.csv",
        ANALOGY: b"my analogy.csv",
    }


def test_sheets_with_no_record_are_kept_once_and_unedited_ones_never(tmp_path):
    write(f"{tmp_path}/{PAIR_NEXT}", b"id,score\r\n1,0.5\r\n")
    for content in (b"first", b"second"):
        publish(folder := RunFolder(str(tmp_path)), content)
    assert contents(folder) == dict.fromkeys(NAMES, b"second") | {
        "edits/pair_next.1.csv": b"id,score\r\n1,0.5\r\n"
    }


def test_only_sheets_that_are_spared_may_be_inputs(tmp_path):
    def check(**names):
        paths = {key: str(tmp_path / name) for key, name in names.items()}
        return folder_for(load_job(None, paths | {"out": str(tmp_path)}))

    assert check(labels=PAIR_NEXT, pairs=ANALOGY).url == str(tmp_path)
    for names in ({"pairs": PAIR_NEXT}, {"labels": "predictions.csv"}):
        with pytest.raises(InputError, match="would overwrite the input"):
            check(**names)
