"""A few target labels and no pairs."""

import numpy as np
import pytest

import dtl
from dtl.bridges.analogy import searches
from dtl.bridges.catalogue import METHODS, find_links
from dtl.bridges.pairs import by_pairs
from tests import data
from tests.bridges.cases import accuracy, bridge, patients

TASK = data.blobs(rows=200, pairs=0, gap=4.5, shares=(0.25,) * 4)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    """The analogy fails here however long it looks."""
    monkeypatch.setattr(searches, "_n_starts", lambda _: 2)
    monkeypatch.setattr(searches, "RESAMPLES", (2, 2))


def shown(truth, count):
    y = np.full(len(truth), None)
    for name in np.unique(truth):
        y[np.flatnonzero(truth == name)[:count]] = name
    return y


@pytest.mark.parametrize(
    ("count", "verdict"), [(1, "unreliable"), (2, "unreliable"), (10, "no_gain")]
)
def test_labels_that_are_all_that_works_are_checked_if_they_are_enough(count, verdict):
    assert TASK.fit(y=shown(TASK.truth, count)).verdict_ == verdict


@pytest.mark.parametrize("count", [1, 2, 10])
def test_labels_that_are_all_that_works_do_as_well_as_their_nearest_neighbour(count):
    """Which few rows have the labels moves both figures by ten points, so draws are averaged."""
    source, leads = dtl.Domain(TASK.source[:, :1], TASK.labels), []
    X = TASK.target / TASK.target.std(axis=0)  # a table's units are taken to be arbitrary
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(len(X))
        y = shown(TASK.truth[order], count)[np.argsort(order)]
        model = dtl.TransferClassifier(shared=False).fit(TASK.target, y, source=source)
        known = y != None  # noqa: E711
        nearest = y[known][np.linalg.norm(X[:, None] - X[known], axis=2).argmin(axis=1)]
        leads.append(np.mean(model.transduction_ == TASK.truth) - np.mean(nearest == TASK.truth))
    assert np.mean(leads) >= 0


def test_random_labels_are_unreliable():
    y = shown(np.random.default_rng(0).permutation(TASK.truth), 4)
    assert TASK.fit(y=y).verdict_ == "unreliable"


def test_a_handful_of_labels_does_not_outweigh_a_sound_link_even_if_all_contradict_it():
    (target, truth), source = patients(1), dtl.Domain(*patients(0))
    alone, beside, against = (
        dtl.TransferClassifier().fit(target, y, source=source)
        for y in (None, shown(truth, 3), shown(1 - truth, 8))
    )
    assert accuracy(beside, truth) > accuracy(alone, truth) - 0.02
    assert beside.verdict_ != "unreliable" and bridge(beside, "columns")["weight"] > 0.5
    assert against.verdict_ == "unchecked" and against.evidence_["held_out"]["selected"] == 16
    assert accuracy(against, truth) > accuracy(alone, truth) - 0.1  # sixteen rows keep their label


@pytest.mark.parametrize("pairs, searches", [(15, True), (60, False)])
def test_a_handful_of_sound_pairs_does_not_stop_the_slower_bridges(pairs, searches, monkeypatch):
    searched = []
    monkeypatch.setitem(METHODS, "auto", [[by_pairs], [lambda each: searched.append(each) or []]])
    (link,) = find_links(data.blobs(pairs=pairs, gap=8.0).problem())
    assert link.test.passed and bool(searched) == searches
