"""Bridges and learners are independent parts: their order is nothing, and a new one is enough."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import dtl
from dtl.bridges.catalogue import METHODS
from dtl.learners import catalogue
from tests.bridges.cases import NAMES, accuracy, bridge, patients
from tests.bridges.toy_bridge import by_mirror
from tests.bridges.toy_learner import ByQuadrant


def kept(model, rows, folder):
    """Check the stored model, and return the report."""
    model.save(folder / "model.zarr")
    stored = dtl.load_model(folder / "model.zarr")
    np.testing.assert_allclose(stored.predict_proba(rows), model.label_distributions_, atol=1e-4)
    model.report(folder / "report.html")
    return (folder / "report.html").read_text("utf-8")


def test_the_order_of_the_bridges_changes_no_result(monkeypatch):
    source, labels = patients(0)
    target = pd.concat([source[:60], patients(1)[0]])
    given = {"source": dtl.Domain(source, labels), "paired_with": [*range(60), *[None] * 300]}
    first = dtl.TransferClassifier().fit(target, **given)
    monkeypatch.setitem(METHODS, "auto", [each[::-1] for each in METHODS["auto"]])
    second = dtl.TransferClassifier().fit(target, **given)
    assert [each["name"] for each in first.evidence_["bridges"]] == ["columns", "pairs"]
    assert first.evidence_ == second.evidence_
    np.testing.assert_array_equal(first.label_distributions_, second.label_distributions_)


def test_a_toy_bridge_reaches_the_verdict_the_report_and_a_stored_model(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "auto", [[*METHODS["auto"][0], by_mirror]])
    (source, labels), (target, truth) = patients(0), patients(1)
    source, target = dtl.Domain(source[NAMES], labels), -target[NAMES[::-1]].add_suffix("?")
    model = dtl.TransferClassifier().fit(target, source=source)
    assert (model.verdict_, model.evidence_["link"]["test"]) == ("unchecked", "mirror")
    assert bridge(model, "mirror")["weight"] == pytest.approx(1) and accuracy(model, truth) > 0.85
    assert "mirror" in kept(model, target, tmp_path)
    assert dtl.TransferClassifier().fit(target + 9, source=source).verdict_ == "unreliable"


def crossed_signs(seed, rows=180):
    """The class is whether two of eight columns have one sign, which no line can tell."""
    X = np.random.default_rng(seed).normal(size=(rows, len(NAMES)))
    X[:, :2] += 0.3 * np.sign(X[:, :2])
    return pd.DataFrame(X, columns=NAMES), (X[:, 0] > 0) == (X[:, 1] > 0)


def test_a_toy_learner_reaches_the_verdict_the_report_and_a_stored_model(monkeypatch, tmp_path):
    source, (target, truth) = dtl.Domain(*crossed_signs(0)), crossed_signs(1)
    without = dtl.TransferClassifier().fit(target, source=source)
    monkeypatch.setattr(catalogue, "ACROSS", (*catalogue.ACROSS, ByQuadrant("by quadrant")))
    model = dtl.TransferClassifier().fit(target, source=source)
    assert model.verdict_ == "unchecked" and accuracy(model, truth) > 0.98 > accuracy(
        without, truth
    )
    assert model.evidence_["source_accuracy"] > without.evidence_["source_accuracy"]
    assert "by quadrant" in kept(model, target, tmp_path)


def test_the_users_learner_is_judged_like_the_rest_and_is_never_pickled(tmp_path):
    source, (target, truth) = dtl.Domain(*crossed_signs(0)), crossed_signs(1)
    tree = DecisionTreeClassifier()
    useless = dtl.TransferClassifier(learner=KNeighborsClassifier(120)).fit(target, source=source)
    assert accuracy(useless, truth) > 0.85
    useless.save(tmp_path / "useless.zarr")
    signs = make_pipeline(FunctionTransformer(lambda X: X[:, :2] > 0), tree)
    model = dtl.TransferClassifier(learner=signs).fit(target, source=source)
    assert accuracy(model, truth) > 0.98 and model.evidence_["source_accuracy"] > 0.98
    with pytest.raises(dtl.InputError, match="only a pickle could hold it"):
        model.save(tmp_path / "model.zarr")
