import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtl.inputs.labelling.answers import read_predictions
from dtl.inputs.spreadsheet import guard, to_csv, unguard


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1", "a\n=1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_or_header_runs_as_a_formula(cell, delimiter):
    written = to_csv(pd.DataFrame({"first": ["x"], cell: [cell]}))
    cells = [c for row in csv.reader(io.StringIO(written), delimiter=delimiter) for c in row]
    assert not [c for c in cells if c.lstrip().startswith(tuple("=+-@"))]


def test_numbers_and_words_stay_as_they_are():
    frame = pd.DataFrame({"class": ["-1", "Köln", None], "score": [-0.5, np.nan, 1e-9]})
    assert to_csv(frame) == "class,score\r\n-1,-0.5\r\nKöln,\r\n,1e-09\r\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("'\"=-1a; \t\n", max_size=6))
def test_the_guard_can_be_undone(cell):
    assert unguard(guard(cell)) == cell


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_predictions_read_back_as_written(write, kind):
    frame = pd.DataFrame(
        {
            "id": ["007", "=cmd"],
            "label": ["-1", "+ve"],
            "p_-1": [0.75, 0.125],
            "p_+ve": [0.25, 0.875],
            "supported": [True, False],
        }
    )
    path = write(to_csv(frame) if kind == "csv" else frame.to_parquet(), f"p.{kind}")
    assert read_predictions(path)[1].to_dict("list") == frame.drop(columns="supported").to_dict(
        "list"
    )
