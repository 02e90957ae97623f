"""Files, frames and arrays with the same content give the same result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dtl
from dtl import cli

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")
MEASURES = ["pulse", "urea", "sodium", "stay"]
WRITERS = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet}


def ward(seed, n_rows=120):
    """Return a table with all that an export has beside its measures, and its labels."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n_rows) < 0.5
    values = rng.normal(np.outer(ill, [9, -7, 4, 12]) + 60, 8).round(1)
    values[rng.random(n_rows) < 0.1, 0] = np.nan
    days = pd.Timestamp("2022-03-01") + pd.to_timedelta(
        rng.integers(99, size=n_rows) + 60 * ill, "D"
    )
    table = pd.DataFrame(values, columns=MEASURES).assign(
        id=rng.permutation(n_rows) * 7,
        patient=[f"w{seed}-{i}" for i in range(n_rows)],
        admitted=days,
        sampled=days.strftime("%Y%m%d").astype(int),
        sex=rng.choice(["female", "male"], n_rows),
    )
    return table, np.where(ill, "ill", "well")


def in_unit(table, unit):
    return table.assign(stay=table["stay"].map(f"{{}} {unit}".format))


(SOURCE, LABELS), (TARGET, _) = ward(1), ward(2)


def from_files(folder, ending, source, target):
    paths = {side: folder / f"{side}.{ending}" for side in ("source", "target")}
    WRITERS[ending](source.assign(label=LABELS), paths["source"], index=False)
    WRITERS[ending](target, paths["target"], index=False)
    dtl.run_job(paths | {"out": folder / ending})
    return pd.read_parquet(folder / ending / "predictions.parquet")[["p_ill", "p_well"]]


def fitted(source, target):
    return dtl.TransferClassifier().fit(target, source=dtl.Domain(source, LABELS))


@pytest.fixture(scope="module")
def clean():
    """The result of the features alone, as plain numbers and categories."""
    return fitted(SOURCE[[*MEASURES, "sex"]], TARGET[[*MEASURES, "sex"]]).label_distributions_


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_with_ids_dates_and_units_gives_the_result_of_its_features(clean, tmp_path, ending):
    found = from_files(tmp_path, ending, in_unit(SOURCE, "min"), in_unit(TARGET, "min"))
    assert_allclose(found, clean, atol=1e-6)
    model = dtl.load_model(tmp_path / ending)
    assert_allclose(model.predict_proba(in_unit(TARGET, "min")), model.predict_proba(TARGET))
    with pytest.raises(dtl.InputError, match="is in 'h', and the column is read in 'min'"):
        model.predict(in_unit(TARGET, "h"))


def test_a_frame_with_ids_dates_and_units_gives_the_result_of_its_features(clean):
    model = fitted(in_unit(SOURCE, "min"), in_unit(TARGET, "min"))
    assert_allclose(model.label_distributions_, clean, atol=1e-6)
    assert_allclose(model.predict_proba(TARGET[[*MEASURES, "sex"]]), model.predict_proba(TARGET))


def test_a_model_refuses_a_file_in_another_unit_and_a_fit_warns_of_one(tmp_path, capsys):
    with pytest.warns(UserWarning, match="'stay' is in 'min', and the source's is in 'h'"):
        fitted(in_unit(SOURCE, "h"), in_unit(TARGET, "min")).save(tmp_path / "model.zarr")
    in_unit(TARGET, "h").to_csv(tmp_path / "new.csv", index=False)
    assert cli.main(["explain", str(tmp_path / "model.zarr"), str(tmp_path / "new.csv")]) == 2
    assert "is in 'h', and the column is read in 'min'" in capsys.readouterr().err


def test_an_array_gives_the_result_of_its_frame_and_its_files(tmp_path):
    source, target = (each[[*MEASURES, "sampled"]].to_numpy() for each in (SOURCE, TARGET))
    expected = fitted(source, target).label_distributions_
    frames = [pd.DataFrame(each).add_prefix("x") for each in (source, target)]
    assert_allclose(fitted(*frames).label_distributions_, expected, atol=1e-6)
    for ending in WRITERS:
        assert_allclose(from_files(tmp_path, ending, *frames), expected, atol=1e-6)
