"""A rare class, from the first run through costs to a check."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import dtl
from dtl.report.wording import describe
from tests.pipeline.test_check_sheet import Job

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")
NAMES = ["age", "visits", "basket", "distance", "calls", "tenure"]


def customers(n_rows, seed):
    """Return customers of whom about 6% buy, though hardly any is likelier to than not."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=NAMES)
    buys = rng.random(n_rows) < expit(rows["age"] + rows["visits"] - 3.5)
    return rows.assign(id=[f"c{i}" for i in range(n_rows)], label=np.where(buys, "buys", "looks"))


SOURCE, TARGET = customers(2000, 0), customers(2000, 1)


def cost(said, true):
    return np.mean((said != true) * np.where(true == "buys", 10, 1))


def fitted(y=None, **parameters):
    source = dtl.Domain(SOURCE[NAMES], SOURCE["label"])
    return dtl.TransferClassifier(**parameters).fit(TARGET[NAMES], y, source=source)


@pytest.fixture(scope="module")
def models():
    return fitted(), fitted(costs={"buys": 10})


def test_costs_move_the_labels_and_not_the_probabilities(models, tmp_path):
    plain, costly = models
    chances = costly.label_distributions_
    assert chances == pytest.approx(plain.label_distributions_)
    assert ((costly.transduction_ == "buys") == (chances[:, 0] > 1 / 11)).all()
    paid, estimate = cost(costly.transduction_, TARGET["label"]), costly.evidence_["estimated_cost"]
    assert paid < 0.8 * cost(plain.transduction_, TARGET["label"])
    assert estimate["low"] < paid < estimate["high"]
    assert estimate["constant"] == pytest.approx(10 * np.mean(TARGET["label"] == "buys"), rel=0.25)
    costly.save(tmp_path / "model.zarr")
    rows = (stored := dtl.load_model(tmp_path)).predict_frame(new := customers(500, 2)[NAMES])
    assert ((rows["label"] == "buys") == (rows["p_buys"] > 1 / 11)).all()
    assert (stored.predict(new) == rows["label"]).all()
    named = rows[rows["label"] == "buys"]
    assert len(named) and named["confidence"].equals(named["p_buys"])


def test_without_costs_a_good_ranking_is_not_poor_and_the_setting_is_named(models, tmp_path):
    evidence = models[0].evidence_
    assert not evidence["poor"] and evidence["estimated_cost"] is None
    assert evidence["rare_class"]["name"] == "buys" and evidence["rare_class"]["auc"] > 0.75
    models[0].report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Precision against recall" in page and "costs={" in page


def test_random_labels_show_the_ranking():
    model = fitted(TARGET["label"].where(TARGET.index < 300))
    assert (model.verdict_, model.evidence_["reason"]) == ("reliable", "ranks_rare_class")


def test_corrections_of_labels_that_follow_costs_do_no_harm(models):
    before, true = models[1].transduction_, TARGET["label"].to_numpy()
    given = np.isin(TARGET.index, np.flatnonzero(before != true)[:30])
    model = fitted(TARGET["label"].where(given), costs={"buys": 10})
    assert model.evidence_["held_out"]["selected"] == 30
    assert cost(model.transduction_[~given], true[~given]) < 1.1 * cost(
        before[~given], true[~given]
    )


@pytest.mark.parametrize(
    ("costs", "message"),
    [({"buy": 3}, "`costs` names 'buy'"), ({"buys": 0}, "greater than 0"), ([1], "1 entries")],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(dtl.InputError, match=message):
        fitted(costs=costs)


def test_the_check_favours_rare_predictions_and_keeps_its_chances_when_labels_move_them(tmp_path):
    job = Job(tmp_path, TARGET, "costs.buys=10", source=SOURCE)
    job.run()
    rows, paid = job.rows(), cost(job.predicted["label"].to_numpy(), TARGET["label"])
    is_named = rows["prediction"] == "buys"
    assert 0.55 < is_named.mean() < 0.65
    n_named = (job.predicted["label"] == "buys").sum()
    assert (1 / rows["score"][is_named].astype(float)).sum() == pytest.approx(n_named)
    teaching = pd.read_csv(tmp_path / "run/pair_next.csv")[:20]
    job.save(job.filled(100))
    rare = job.run()["rare_class"]
    assert rare["basis"] == "check" and rare["precision"]["high"] - rare["precision"]["low"] < 0.3
    teaching["label"] = TARGET.set_index("id")["label"][teaching["id"]].to_numpy()
    teaching.to_csv(tmp_path / "run/pair_next.csv", index=False)
    evidence = job.run()
    assert (evidence["checked"]["rows"], evidence["checked"]["skipped"]) == (100, 0)
    assert job.rows()["id"][:100].equals(rows["id"])
    assert evidence["estimated_cost"]["low"] < paid < evidence["estimated_cost"]["high"]
    printed = describe(job.summary | {"seconds": 1}, "run")
    assert "cost a row" in printed and "cheapest constant guess costs" in printed


def test_each_batch_has_its_cost_and_the_whole_has_their_mean(tmp_path):
    target = TARGET.assign(site=np.repeat(["n", "s"], [1500, 500]))
    evidence = Job(
        tmp_path, target, "costs.buys=10", "target.batch_column=site", source=SOURCE
    ).run()
    each = {own["name"]: own["estimated_cost"]["value"] for own in evidence["batches"]}
    assert evidence["estimated_cost"]["value"] == pytest.approx(0.75 * each["n"] + 0.25 * each["s"])
