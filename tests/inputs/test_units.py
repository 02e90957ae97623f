"""Numbers that are written with a unit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.inputs.memory import held_table
from dtl.spaces.rows import Schema


@pytest.fixture
def column(write):
    return lambda cells: write(pd.DataFrame({"x": 1, "dose": cells}).to_csv(index=False))


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["240 min", "15min", "NA"], [240, 15, np.nan], "min"),
        (["EUR 598.50", "EUR 3.00"], [598.5, 3], "EUR"),
        (["$2,992.50", "-$4.25"], [2992.5, -4.25], "$"),
        (["1.250,75\u00a0€", "3,10\u00a0€"], [1250.75, 3.1], "€"),
        (["57.0 kg", "1e2 kg"], [57, 100], "kg"),
        (["85%", "7.5 %"], [85, 7.5], "%"),
        (["−3 °C", "21 °C"], [-3, 21], "°C"),
        (["24.5 kg/m2", "31 kg/m2"], [24.5, 31], "kg/m2"),
        (["1 day", "2 days", "30 days"], [1, 2, 30], "days"),
        (["17:30", "0:05"], [1050, 5], "h:mm"),
    ],
)
def test_cells_of_one_unit_are_numbers(read, column, cells, values, unit):
    stored, held = read(column(cells)), held_table(pd.DataFrame({"dose": cells}), "X")
    assert_array_equal(stored.numbers[:, 1], values)
    assert_array_equal(held.columns["numbers"][:, 0], values)
    assert stored.table.units == held.units == {"dose": unit}


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("2 h", "'2 h' is in 'h', and the column is read in 'm'"),
        ("2 ms", "'2 ms' is in 'ms', and the column is read in 'm'"),
        ("2", "'2' has no unit, and the column is read in 'm'"),
        ("long", "'long' is not a number"),
    ],
)
@pytest.mark.parametrize("n_before", [30, 6000])
def test_another_unit_is_refused_wherever_it_comes(read, column, odd, message, n_before):
    with pytest.raises(InputError, match=f"row {n_before + 2}, column 'dose': {message}"):
        read(column([*(f"{i % 90} m" for i in range(n_before)), odd]), block_rows=4000)


def test_new_rows_have_no_unit_that_the_fit_did_not_see(read, column):
    path, fitted = column(["2 h", "3 h"]), Schema(("dose",))
    with pytest.raises(InputError, match="'2 h' is not a number"):
        read(path, expected=fitted)
    assert read(path, expected=fitted, units={"Dose": "h"}).numbers.tolist() == [[2], [3]]


def test_a_comma_before_a_unit_is_not_guessed_at(read, column):
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        read(column(["1,250 mg", "2,500 mg"]))
    assert read(column(["1,250 mg", "-"]), decimal=".", missing="-").numbers[0, 1] == 1250


@pytest.mark.parametrize(
    "levels",
    [
        ["stage 1", "stage 2"],
        ["ICD 250", "ICD 401"],
        ["2 weeks", "3 months", "1 year"],
        ["10 mg", "20 mg", "placebo"],
        ["18-25", "26-40"],
        ["1st", "2nd", "3rd"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
    ],
)
def test_codes_and_a_forms_answers_stay_categories(read, column, levels):
    assert read(column(levels * 20)).table.schema.categories == ("dose",)
