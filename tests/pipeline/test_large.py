"""What changes above `Sizes.large`, reached here by making that small."""

from dataclasses import replace
from functools import partial

import numpy as np

from dtl.assembly import with_thinned_source
from dtl.learners.candidates import Candidate
from dtl.learners.spreading import if_promising
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import FEATURES
from dtl.transfer import transfer
from tests import data
from tests.solvers.test_choice import evidence_of

SMALL = Sizes(large=50)


def few_labels(**parameters):
    task = data.blobs(rows=600, pairs=60)
    labels = np.where(np.arange(600) % 10 == 3, task.labels, None)
    return task, replace(task, labels=labels).problem(sizes=SMALL, **parameters)


def test_a_thinned_source_keeps_each_label_and_pair_on_its_row():
    whole = few_labels()[1]
    thin = with_thinned_source(whole)
    n_known = len(np.union1d(whole.source.labels.rows, whole.pairs[0]))
    assert thin.source.n_rows == 2 * n_known + 50 == 600 - thin.source.table.unused_rows
    for rows in (lambda p: p.source.labels.rows, lambda p: p.pairs[0]):
        before, after = (p.source.encoded(rows(p))[FEATURES] for p in (whole, thin))
        np.testing.assert_array_equal(before, after)
    np.testing.assert_array_equal(whole.source.labels.targets, thin.source.labels.targets)


def test_the_papers_methods_keep_every_row():
    problem = few_labels(settings={"method": "induction"})[1]
    assert with_thinned_source(problem) is problem


def test_a_large_job_is_as_accurate():
    task, problem = few_labels()
    outcome = transfer(with_thinned_source(problem))
    said = np.array(problem.task.names)[outcome.answers.values.argmax(axis=1)]
    assert outcome.judgement.verdict == "reliable" and np.mean(said == task.truth) > 0.9


def test_a_costly_candidate_gets_its_other_folds_only_if_it_would_count():
    rng = np.random.default_rng(0)
    evidence = evidence_of(np.eye(3)[np.arange(300) % 3], 300)
    evidence = replace(evidence, folds=np.arange(300) % 5)
    rival, sizes = Candidate("cheap", "", rng.normal(evidence.truth, 0.4)), []

    def costly(noise, on):
        sizes.append(len(on.truth))
        return Candidate("costly", "", rng.normal(on.truth, noise))

    assert if_promising(partial(costly, 5), [rival], evidence) == [] and sizes == [60]
    (kept,) = if_promising(partial(costly, 0.2), [rival], evidence)
    assert kept.held_out.shape == (300, 3)
