"""Two embeddings of one kind of thing, which differ by a turn."""

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import dtl
from dtl.bridges.catalogue import METHODS
from dtl.bridges.shape import alignment
from dtl.bridges.shape.bridge import by_anchored_shape, by_shape
from tests import data
from tests.bridges.cases import accuracy, bridge

WIDTH, ROWS = 24, 500


@pytest.fixture(autouse=True)
def no_analogy(monkeypatch):
    monkeypatch.setitem(METHODS, "auto", [METHODS["auto"][0], [by_shape]])


def embedded(centres, seed, width):
    """Return rows about the centres, turned at random into so many columns, and their clusters."""
    rng = np.random.default_rng(seed)
    clusters = rng.integers(len(centres), size=ROWS)
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0][:WIDTH]
    return rng.normal(centres[clusters], 0.35) @ turn, clusters


def world(seed):
    return np.random.default_rng(seed).normal(size=(14, WIDTH)) * np.linspace(1.3, 0.5, WIDTH)


(OLD, LABELS), (NEW, TRUTH) = embedded(world(0), 1, WIDTH), embedded(world(0), 2, 30)


def crossing_to(target, source=OLD, labels=LABELS):
    return data.Task(source, labels, target, TRUTH, 0).problem().crossings[0]


def test_procrustes_is_scipys():
    S, T = np.random.default_rng(0).normal(size=(2, 50, 6))
    expected = orthogonal_procrustes(T, S)[0]
    np.testing.assert_allclose(alignment.procrustes(T.T @ S), expected, atol=1e-6)


def test_shape_alone_carries_the_classes_between_other_widths_and_is_stored(tmp_path):
    model = dtl.TransferClassifier(shared=False).fit(NEW, source=dtl.Domain(OLD, LABELS))
    assert (model.verdict_, model.evidence_["link"]["test"]) == ("unchecked", "shape")
    assert accuracy(model, TRUTH) > 0.95
    model.save(tmp_path / "model.zarr")
    assert np.mean(dtl.load_model(tmp_path).predict(NEW).astype(int) == TRUTH) > 0.95
    model.report(tmp_path / "report.html")
    assert 'id="shape"' in (page := (tmp_path / "report.html").read_text("utf-8"))
    assert "much the same mix of things" in page


def test_it_carries_a_number_from_a_few_labels():
    values = np.random.default_rng(0).normal(size=14)
    y = np.where(np.arange(ROWS) < 30, values[TRUTH], np.nan)
    model = dtl.TransferRegressor(shared=False).fit(NEW, y, source=dtl.Domain(OLD, values[LABELS]))
    assert model.verdict_ != "unreliable" and model.score(NEW[30:], values[TRUTH[30:]]) > 0.8


def test_unrelated_clusters_fail():
    (link,) = by_shape(crossing_to(embedded(world(1), 2, 30)[0]))
    assert not link.test.passed


def test_unrelated_clusters_fail_though_the_searches_agree(monkeypatch):
    monkeypatch.setattr(alignment, "agreement", lambda *_: 1.0)
    (link,) = by_shape(crossing_to(embedded(world(2), 2, 30)[0]))
    assert "clusters lie differently" in link.test.objection and not link.test.passed


def test_clusters_that_are_exchangeable_fail():
    (source, labels), (target, _) = (embedded(4 * np.eye(WIDTH)[:14], s, WIDTH) for s in (1, 2))
    (link,) = by_shape(crossing_to(target, source, labels))
    assert not link.test.passed


def test_pairs_of_unlike_views_cost_no_search(monkeypatch):
    monkeypatch.setattr(alignment, "refined", None)
    task = data.Task(OLD, LABELS, embedded(world(1), 2, 30)[0], TRUTH, pairs=60)
    assert by_anchored_shape(*task.problem().crossings) == []


def test_a_checked_row_does_not_help_to_fit_the_map_that_scores_it(monkeypatch):
    seen, refined = [], alignment.refined

    def watched(S, T, turn, anchors, seed):
        seen.append(len(anchors.source))
        return refined(S, T, turn, anchors, seed)

    monkeypatch.setattr(alignment, "refined", watched)
    y = np.where(np.arange(ROWS) < 40, TRUTH, None)
    model = dtl.TransferClassifier(shared=False).fit(NEW, y, source=dtl.Domain(OLD, LABELS))
    assert bridge(model, "shape")["passed"]
    assert sum(40 - anchors for anchors in seen[-5:]) == model.evidence_["held_out"]["rows"] == 40
