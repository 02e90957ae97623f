"""No row's label reaches its own held-out score, at any size, and the seed decides every draw."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from dtl.bridges.catalogue import find_links
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.hypotheses.fitted import from_lent_labels, from_own_labels
from dtl.labels import Labels
from dtl.learners import self_training, within
from dtl.learners.candidates import Candidate, RowScores, stacked
from dtl.learners.maths import diffusion_map, ridges
from dtl.learners.maths.learner import best_of
from dtl.numerics.ridge import Solution
from dtl.settings.sizes import Sizes
from dtl.tasks.classes.task import Classes
from dtl.tasks.task import calibrated_in_turns
from dtl.transfer import transfer
from tests import data

SMALL = Sizes(exact=60, checked=40, fitted=150, factored=100, landmarks=30)
PAIRED = {"label projection", "direct links", "diffusion map", "completed kernel"}
PAIRED |= {"pairs and rows", "target labels"}
SEED = 12345


def watched(monkeypatch, module, name):
    """Return a list that gains the first argument of each call."""
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given[0]) or function(*given))
    return calls


def follow_the_seed(seeds):
    """A generator is seeded with it, with a list that starts with it, or with it plus a count."""
    return bool(seeds) and all(SEED <= np.ravel(seed)[0] < SEED + 100 for seed in seeds)


def relabelled(labels, rows):
    """Give these rows the next class."""
    changed = np.isin(labels.rows, rows)[:, None]
    return labels._replace(targets=np.where(changed, np.roll(labels.targets, 1, 1), labels.targets))


def held_out_scores(problem, links, evidence):
    """Each link lends, or is given, the labels of the evidence."""
    found = []
    for link in links:
        if link.loan:
            found += from_lent_labels(link, link.loan._replace(labels=evidence.labels), evidence)[0]
        elif not link.view:
            found += from_own_labels(link, evidence)
    return {
        (each.family, position): each.held_out_scores(problem.target, evidence.checked_rows)
        for position, each in enumerate(hypothesis.candidate for hypothesis in found)
    }


@pytest.mark.parametrize(
    ("task", "families"),
    [
        (data.blobs(rows=110, pairs=40), PAIRED),
        (data.documents(rows=110, pairs=40), PAIRED | {"dictionary"}),
    ],
    ids=["tables", "documents"],
)
def test_a_folds_labels_move_none_of_its_held_out_scores(task, families, monkeypatch):
    """A regression leaves out one group at a time, so here each fold is one group.

    The penalty, alpha and the graph's space are fixed: choosing among them is tested below. So are
    the class shares of self-training, which all known rows tell together.
    """
    train, even = self_training.self_train, np.full(3, 1 / 3)
    monkeypatch.setattr(self_training, "self_train", lambda *a: train(*a[:2], even, a[3]))
    for module in (ridges, diffusion_map):
        monkeypatch.setattr(module, "best_of", lambda options, _: (0, next(iter(options))))
    monkeypatch.setattr(diffusion_map, "ALPHAS", (3.0, 3.0))
    monkeypatch.setattr(within, "correlation", lambda *_: 0)
    seeds = watched(monkeypatch, np.random, "default_rng")
    y, fixed = np.where(np.arange(110) < 60, task.truth, None), {"alpha": 3, "rank": 16}
    problem = task.problem(y, settings=fixed | {"analogy.propagate": False}, random_state=SEED)
    links, evidence = find_links(problem), grouped_evidence(problem.target, problem.target.labels)
    evidence = replace(evidence, groups=evidence.folds).checking_fewer()
    other = replace(evidence, labels=relabelled(evidence.labels, evidence.held_out_rows[0]))
    before, after = (held_out_scores(problem, links, each) for each in (evidence, other))
    assert {family for family, _ in before} == families
    changes, held = (
        {name: np.abs(after[name] - before[name]) for name in before},
        evidence.folds == 0,
    )
    assert [name for name, change in changes.items() if change[held].max() > 1e-4] == []
    assert max(change[~held].max() for change in changes.values()) > 0.1
    assert follow_the_seed(seeds)


def test_a_folds_penalty_blend_and_calibration_are_chosen_without_its_labels():
    rng, rows, task = np.random.default_rng(0), np.arange(90), Classes(("a", "b", "c"))
    labels = Labels(rows, np.eye(3)[rows % 3], np.ones(90, bool))
    noisy = [RowScores(rows, rng.normal(labels.targets, noise)) for noise in (0.5, 0.8)]
    tried = [Candidate("", "", held_out=each) for each in noisy]

    # The second option is right only where the labels will change, and there by far.
    lure = np.roll(labels.targets, 1, axis=1) * (rows % 5 == 0)[:, None]
    options = [Solution(None, None, each) for each in (rng.normal(labels.targets, 2), lure)]

    def predicted(labels):
        evidence, prior = Evidence.plain(labels, rows, rows % 5, rows), np.full(3, 1 / 3)
        return np.c_[
            best_of(options, evidence)[1].held_out,
            stacked(tried, SimpleNamespace(task=task), evidence)[1],
            calibrated_in_turns(task, noisy[0].scores, evidence, prior),
        ]

    change = np.abs(predicted(relabelled(labels, rows[::5])) - predicted(labels))
    assert change[::5].max() == 0
    assert change[1::5].max(axis=0).min() > 1e-3


@pytest.mark.parametrize(
    ("make", "solver"), [(data.blobs, "_Landmarks"), (data.documents, "sparse_ridge")]
)
def test_much_evidence_is_checked_on_one_share_and_fitted_roughly(make, solver, monkeypatch):
    task, calls = make(rows=400, pairs=200), watched(monkeypatch, ridges, solver)
    seeds = watched(monkeypatch, np.random, "default_rng")
    outcome = transfer(task.problem(sizes=SMALL, random_state=SEED))
    evidence, predicted = outcome.posterior.sources.lent, outcome.answers.values.argmax(axis=1)
    assert calls
    assert len(evidence.held_out_rows) == 1 and len(evidence.checked) == SMALL.checked
    assert outcome.judgement.verdict == "reliable"
    assert np.mean(np.array(list("abc"))[predicted] == task.truth) > 0.9
    assert follow_the_seed(seeds)


def evidence_of_first_rows(task, n_rows, **parameters):
    y = np.where(np.arange(len(task.truth)) < n_rows, task.truth, None)
    target = task.problem(y, **parameters).target
    return grouped_evidence(target, target.labels)


def test_of_much_evidence_no_fitted_row_is_the_twin_of_a_checked_one():
    task = data.blobs(rows=200, pairs=100).with_repeated_pairs()
    evidence = evidence_of_first_rows(task, 300, sizes=SMALL)
    checked, fitted = evidence.checked_rows // 3, evidence.unchecked.rows // 3
    assert len(set(checked)) > 15 and len(set(fitted)) > 60
    assert not set(checked) & set(fitted)


def test_twins_share_a_fold_and_another_seed_deals_other_folds():
    task = data.blobs().with_repeated_pairs()
    first, second = (evidence_of_first_rows(task, 180, random_state=s).folds for s in (0, 1))
    np.testing.assert_array_equal(first, first[::3].repeat(3))
    assert np.mean(first == second) < 0.5
