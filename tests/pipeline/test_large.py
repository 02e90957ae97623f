"""What changes above `Sizes.large`, reached here by making that small."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from dtl import assembly
from dtl.assembly import thinned
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.spreading import if_promising
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import FEATURES
from dtl.tasks.classes.task import Classes
from dtl.transfer import transfer
from tests import data
from tests.pipeline.test_held_out import watched
from tests.solvers.test_choice import evidence_of

SMALL = Sizes(large=50)


def few_labels(**parameters):
    task = data.blobs(rows=600, pairs=60)
    labels = np.where(np.arange(600) % 10 == 3, task.labels, None)
    return task, replace(task, labels=labels).problem(sizes=SMALL, **parameters)


def test_a_thinned_source_keeps_each_label_and_pair_on_its_row():
    (whole,) = few_labels()[1].crossings
    thin, pairs = thinned(whole.source, whole.pairs)
    n_known = len(np.union1d(whole.source.labels.rows, whole.pairs[0]))
    assert thin.n_rows == 2 * n_known + 50 == 600 - thin.table.unused_rows
    for old, new in ((whole.source.labels.rows, thin.labels.rows), (whole.pairs[0], pairs[0])):
        before, after = whole.source.encoded(old), thin.encoded(new)
        np.testing.assert_array_equal(before[FEATURES], after[FEATURES])
    np.testing.assert_array_equal(whole.source.labels.targets, thin.labels.targets)


@pytest.mark.parametrize(("method", "n_thinned"), [("auto", 1), ("induction", 0)])
def test_the_papers_methods_keep_every_row(method, n_thinned, monkeypatch):
    calls = watched(monkeypatch, assembly, "thinned")
    few_labels(settings={"method": method})
    assert len(calls) == n_thinned


def test_a_large_job_is_as_accurate():
    task, problem = few_labels()
    source, pairs = thinned(problem.crossings[0].source, problem.crossings[0].pairs)
    outcome = transfer(problem.with_crossings(source=source, pairs=pairs))
    said = np.array(problem.task.names)[outcome.answers.values.argmax(axis=1)]
    assert outcome.judgement.verdict == "reliable" and np.mean(said == task.truth) > 0.9


def test_a_costly_candidate_gets_its_other_folds_only_if_it_would_count():
    rng = np.random.default_rng(0)
    evidence = evidence_of(np.eye(3)[np.arange(300) % 3], 300)
    evidence = replace(evidence, folds=np.arange(300) % 5)
    domain, sizes = SimpleNamespace(task=Classes(("a", "b", "c")), is_large=True), []

    def noisy(noise, on):
        sizes.append(len(on.truth))
        return Candidate("", "", held_out=RowScores(on.checked_rows, rng.normal(on.truth, noise)))

    given = [noisy(0.4, evidence)], domain, evidence
    assert if_promising(partial(noisy, 5), *given) == [] and sizes == [300, 60]
    (kept,) = if_promising(partial(noisy, 0.2), *given)
    assert kept.held_out.scores.shape == (300, 3)


@pytest.mark.parametrize("most_labels", [100, 20_000])
def test_a_graph_is_built_only_where_the_plan_foresees_one(most_labels):
    task = data.blobs(pairs=0)
    renamed = replace(task, target=task.source[::-1, ::-1] * 2)
    problem = renamed.problem(sizes=Sizes(exact=50, fitted=most_labels))
    transfer(problem)
    built = problem.workspace.costs["knn"].seconds > 0
    assert built == problem.may_build_graphs == (most_labels > len(task.labels))
