"""HSIC with tags and with a number, against eq. 7 on whole kernels."""

import numpy as np
import pytest
import scipy.sparse as sp

from dtl.domain import Dataset
from dtl.execution.workspace import Workspace
from dtl.settings.domain import DomainSettings
from dtl.spaces.codebook import tokenised
from dtl.spaces.documents import tf_idf
from dtl.spaces.rows import Schema
from dtl.spaces.table import survey
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import Tags
from tests import oracles

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 5))
VALUES = np.where(np.arange(90) % 9, np.exp(3 * X[:, 0] - 2 * X[:, 1]), np.nan)
TAGGED = np.array(["|" + "a|" * int(a > 0) + "b" * int(b > 0.5) for a, b in X[:, :2]], object)
CASES = {"number": (Number(), VALUES), "tags": (Tags(("a", "b")), TAGGED)}


def domain_of(X, task, cells, screening="linear"):
    workspace, schema = Workspace(), Schema(tuple("vwxyz"))
    blocks = [tokenised({"numbers": X[start : start + 40]}) for start in range(0, X.shape[0], 40)]
    table = survey(workspace, "source", blocks, schema, DomainSettings(screening=screening), 0)
    return Dataset(workspace, table, task, task.labels(cells), 0)


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("form", ["linear", "rbf", "sparse"])
def test_the_scores_are_the_papers(kind, form):
    given = sp.csr_array(X.clip(0)) if form == "sparse" else 100 + 7 * X
    domain = domain_of(given, *CASES[kind], kernel := "rbf" if form == "rbf" else "linear")
    seen = (X - X.mean(axis=0)) / X.std(axis=0)
    if form == "sparse":
        seen = tf_idf(domain.codebook).apply(domain.sample).toarray()
    rows, targets, _ = domain.labels
    marks, ranking = domain.task.indicators(targets).marks, domain.ranked_by(domain.labels)
    kernels = (oracles.feature_kernel(seen[rows, column], kernel) for column in ranking.features)
    expected = [oracles.hsic_of_kernels(K, marks @ marks.T) for K in kernels]
    np.testing.assert_allclose(ranking.scores, expected, atol=1e-6)


@pytest.mark.parametrize(("kind", "pointers"), [("number", ["high", "low"]), ("tags", ["a", "b"])])
def test_the_telling_features_lead_and_point_the_right_way(kind, pointers):
    domain = domain_of(X, *CASES[kind])
    features, _, pointed = domain.ranked_by(domain.labels, 2)
    assert features.tolist() == [0, 1]
    assert [domain.task.pointers[each] for each in pointed] == pointers


def test_a_feature_that_is_high_at_both_ends_of_the_number_is_found():
    bent = np.c_[X[:, :4], np.abs(X[:, 4])]
    domain = domain_of(bent, Number(), X[:, 4])
    assert domain.ranked_by(domain.labels, 1).features.tolist() == [4]
