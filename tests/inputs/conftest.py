from types import SimpleNamespace

import numpy as np
import pytest

from dtl.inputs.formats import scan
from dtl.inputs.tables import open_table
from dtl.numerics.arrays import dense, stack_rows
from dtl.settings.tables import TableSettings


def read_whole(path, *, pair_on=None, expected=None, block_rows=7, **settings):
    table = open_table(str(path), TableSettings(**settings), pair_on=pair_on, expected=expected)
    blocks = [rows for part in table.parts for rows in part.read(block_rows)]
    whole = {key: stack_rows([rows[key] for rows in blocks]) for key in blocks[0]}
    lists = {key: whole[key].tolist() for key in whole if key != "numbers"}
    return SimpleNamespace(
        **dict.fromkeys(("ids", "labels", "keys", "text", "categories")) | lists,
        stored=whole.get("numbers"),
        numbers=dense(whole["numbers"]) if "numbers" in whole else np.empty((0, 0)),
        names=table.schema.numbers,
        notes=" ".join(table.notes),
        table=table,
    )


@pytest.fixture(scope="session")
def read():
    """Read a whole table, with its text columns as lists and its numbers dense."""
    return read_whole


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(scan, "PART_BYTES", 256)
