import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from dtl.report import figures as module
from dtl.report.figures import figures, growing_agreement


def test_figures_are_plain_finite_and_repeatable(run):
    assert json.loads(json.dumps(run.figures, allow_nan=False)) == figures(run.outcome)


def test_the_curve_equals_a_refit_at_each_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    y, kernel, sizes = (X + rng.normal(size=X.shape) / 2).argmax(axis=1), rbf_kernel(X), [5, 20, 80]
    expected = np.zeros(3)
    for fold in range(5):
        held = np.arange(100) % 5 == fold
        Y = np.eye(3)[y[~held]]
        for step, size in enumerate(sizes):
            ridge = KernelRidge(alpha=module.CURVE_PENALTY, kernel="rbf")
            ridge.fit(X[~held][:size], (Y - Y.mean(axis=0))[:size])
            predicted = (ridge.predict(X[held]) + Y.mean(axis=0)).argmax(axis=1)
            expected[step] += np.sum(predicted == y[held]) / 100
    assert growing_agreement(kernel, np.eye(3)[y][None], sizes)[0] == pytest.approx(expected)


def test_the_curve_climbs_only_for_true_pairs(paired, unreliable):
    true, wrong = paired.figures["curve"], unreliable.figures["curve"]
    assert true["given"][-1] > max(true["given"][0], *true["shuffled"]) + 0.3
    assert max(wrong["given"]) < 0.2


def test_rows_lie_by_their_class_and_only_true_pairs_are_short(paired, unreliable):
    picture = paired.figures["picture"]
    for side in ("source", "target"):
        rows = np.array(picture[side])
        nearest = (rows[:, :2] @ np.transpose(picture["anchors"])).argmax(axis=1)
        assert np.mean(nearest == rows[:, 2]) > 0.8
    true, wrong = (
        np.median(np.linalg.norm(np.diff(run.figures["picture"]["pairs"], axis=1)[..., :2], axis=2))
        for run in (paired, unreliable)
    )
    assert true < wrong / 2


def test_counts_cover_every_supported_row(paired):
    shown = paired.figures["predictions"]
    assert sum(shown["confidence"]) == sum(shown["class_rows"]) == 357
    assert paired.figures["unsupported_ids"] == [f"<b>{row}</b>行" for row in (357, 358, 359)]
    assert paired.figures["next_ids"] == [
        f"<b>{row}</b>行" for row in paired.outcome.next_rows.rows[:10]
    ]


def test_precision_falls_to_the_mean_confidence_as_all_rows_are_accepted(paired):
    expected, values = paired.figures["precision"]["expected"], paired.outcome.answers.values
    assert expected == sorted(expected, reverse=True)
    assert expected[-1] == pytest.approx(values[:357].max(axis=1).mean(), abs=2e-3)


def test_the_two_kernels_are_shown_in_one_order(unpaired):
    source, target = unpaired.figures["bridges"]["analogy"]["kernels"].values()
    matches = unpaired.outcome.posterior.leading.analogy.table().set_index("source_feature")[
        "target_feature"
    ]
    assert matches[source["names"]].tolist() == target["names"]
    assert np.corrcoef(np.ravel(source["values"]), np.ravel(target["values"]))[0, 1] > 0.9


def test_a_million_rows_add_little(unreliable):
    outcome = unreliable.outcome
    rows = np.arange(1_000_000) % outcome.problem.target.n_rows
    grown = replace(outcome, answers=outcome.answers.where(rows))
    shown = figures(grown)
    assert sum(shown["predictions"]["confidence"]) == 1_000_000
    assert len(json.dumps(shown)) < 1.1 * len(json.dumps(unreliable.figures))
