"""No output is more open than the way to its inputs."""

import os
import stat
import struct

import pytest

from dtl.store import files

OWNER, USER, OWNING_GROUP, MASK, OTHERS = 1, 2, 4, 16, 32
COLLEAGUE, NO_ID = 4321, 2**32 - 1


@pytest.fixture(autouse=True)
def open_surroundings(tmp_path):
    tmp_path.chmod(0o755)
    before = os.umask(0o022)
    yield
    os.umask(before)


def share(path, user, group, others, kind="access"):
    """Give a file an access control list that names one colleague, as `setfacl` does."""
    entries = [(OWNER, 7, NO_ID), (USER, user, COLLEAGUE), (OWNING_GROUP, group, NO_ID)]
    entries += [(MASK, 5, NO_ID), (OTHERS, others, NO_ID)]
    content = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", content)
    except (OSError, AttributeError):
        pytest.skip("This file system has no access control lists.")


def table(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def written(out, *inputs):
    """Return the permissions of a file that is written from these inputs."""
    with files.whole_file(str(out), list(map(str, inputs))):
        pass
    return stat.S_IMODE(out.stat().st_mode)


@pytest.mark.parametrize(
    ("folder", "expected"), [(0o700, 0o600), (0o750, 0o640), (0o711, 0o644), (0o755, 0o644)]
)
def test_a_folder_above_an_input_counts(tmp_path, folder, expected):
    given = table(tmp_path / "private/2024/in.csv")
    (tmp_path / "private").chmod(folder)
    (link := tmp_path / "link.csv").symlink_to(given)
    assert written(tmp_path / "out.csv", given) == expected
    assert written(tmp_path / "linked.csv", link) == expected
    (run := tmp_path / "run").mkdir()
    files.keep_private(str(run), [f"{given.parent}/*.csv"])
    assert written(run / "predictions.csv") == expected


def test_a_folder_that_guards_the_output_too_changes_nothing(tmp_path):
    given = table(tmp_path / "home/data/in.csv")
    (tmp_path / "home").chmod(0o700)
    assert written(tmp_path / "home/data/out.csv", given) == 0o644


@pytest.mark.parametrize(
    ("user", "group", "others", "expected"),
    [(4, 0, 0, 0o600), (4, 4, 0, 0o640), (0, 4, 4, 0o600), (4, 4, 4, 0o644)],
    ids=["shared with one", "and with the group", "one is barred", "open to all"],
)
def test_an_access_control_list_counts(tmp_path, user, group, others, expected):
    share(given := table(tmp_path / "in.csv"), user, group, others)
    assert written(tmp_path / "out.csv", given) == expected
    assert written(given) == expected  # nor is it more open than the file that it replaces


def test_a_list_that_the_output_inherits_admits_no_one_new(tmp_path):
    (given := table(tmp_path / "in.csv")).chmod(0o640)
    (team := tmp_path / "team").mkdir()
    share(team, 5, 5, 0, "default")
    assert written(team / "out.csv", given) == 0o600
    assert written(team / "more.csv", table(team / "theirs.csv")) == 0o640
