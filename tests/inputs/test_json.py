import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.inputs.formats import json_records


def lines(*objects):
    return "".join(json.dumps(item) + "\n" for item in objects)


def test_keys_may_be_absent_and_types_mixed(read, write):
    content = lines(
        {"id": 7, "x": 1, "v": [1, 2]},
        {"id": "007", "label": 1.0, "x": "2.5", "v": None},
        {"label": "1", "id": 8, "v": [3, 4.5]},
    )
    found = read(write("\ufeff" + content.replace("\n", "\r\n\r\n"), "t.jsonl"))
    assert (found.ids, found.labels) == (["7", "007", "8"], ["", "1", "1"])
    assert_array_equal(found.numbers, [[1, 1, 2], [2.5, np.nan, np.nan], [np.nan, 3, 4.5]])


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_is_a_table(read, write, small_parts, monkeypatch, indent):
    content = json.dumps([{"x": i, "label": "a"} for i in range(40)] + [{"x": 40}], indent=indent)
    found = read(write("\ufeff\n" + content, "t.json"))
    assert found.numbers[:, 0].tolist() == list(range(41))
    assert found.labels == ["a"] * 40 + [""]
    monkeypatch.setattr(json_records, "MAX_JSON_ARRAY_BYTES", 100)
    with pytest.raises(InputError, match="over 100 bytes, which is the limit"):
        read(write(content, "t.json"))


def test_labels_that_come_last_are_found_but_a_late_feature_is_refused(
    read, write, small_parts, monkeypatch
):
    monkeypatch.setattr(json_records, "BATCH_CHARACTERS", 100)
    start = lines(*({"x": i} for i in range(99)))
    found = read(write(start + lines({"x": 99, "label": "a"}), "t.jsonl"))
    assert len(found.table.parts) > 1
    assert found.labels == [""] * 99 + ["a"]
    assert found.numbers[:, 0].tolist() == list(range(100))
    with pytest.raises(InputError, match="row 100: the key 'y' is in none of the first rows"):
        read(write(start + lines({"y": 1}), "t.jsonl"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ('{"x": 1}\n\n{"x": \n', "row 3: .* is not valid JSON"),
        ("[[1, 2]]", "row 1: .* is not a JSON object"),
        ('{"x": 1}\n[{"x": 1}]', "row 2: .* is not a JSON object"),
        ('[\n{"x": 1},\n{"x": }\n]', "row 3: .* is not valid JSON"),
        ("[]", "is empty"),
        ('{"x": {"y": 1}}', "column 'x' holds values such as"),
        ('{"x": 1}\n{"x": Infinity}', "row 2, column 'x': the value inf is infinite"),
        ('{"x": 1, "label": ["a"]}\n{"x": 1, "label": ["a", "b"]}', "row 2, .* several values"),
        ('{"v": [1, 2]}\n{"v": "none"}', "column 'v'"),
    ],
)
def test_refusals(read, write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content, "t.jsonl"))
