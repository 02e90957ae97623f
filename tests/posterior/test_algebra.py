"""The posterior's algebra against a literal Gaussian process, and its held-out scores."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal, t
from sklearn.metrics.pairwise import rbf_kernel

from dtl.evidence import Evidence, Origin
from dtl.labels import Labels
from dtl.learners.maths.conditioning import FACTORS, Prior, condition
from dtl.posterior.kernels import _on_graph, kernels_of, local_kernel
from dtl.posterior.updating import Regression
from dtl.spaces.space import ROW_CHUNK
from tests import data


def gaussian_process(prior, scores, truth, row_weights, kernel):
    """Return the weights, and what is added to the scores of every row that the kernel has.

    The known rows come first. All their targets are written out as one normal vector. Its
    likelihood is raised to the power of one over the root of the number of targets.
    """
    (n_rows, n_targets), design = truth.shape, scores.reshape(len(scores), -1).T
    power, spread, expected = n_targets**-0.5, np.diag(prior.variances), design @ prior.weights
    evidence, weights, smoothers = [], [], []
    for factors in product(FACTORS[FACTORS >= 1], FACTORS, FACTORS):
        signal = prior.amplitude * (factors[1] * kernel[:, :n_rows] + factors[2])
        of_rows = signal[:n_rows] + np.diag(factors[0] * prior.noise / row_weights)
        whole = np.kron(of_rows, np.eye(n_targets)) / power + design @ spread @ design.T
        evidence.append(
            multivariate_normal(expected, whole).logpdf(truth.ravel())
            + (1 - power) * n_targets * np.linalg.slogdet(of_rows)[1] / 2
            + t(3).logpdf(np.log(factors)).sum()
        )
        surprise = np.linalg.solve(whole, truth.ravel() - expected)
        weights.append(prior.weights + spread @ design.T @ surprise)
        smoothers.append(signal @ np.linalg.inv(of_rows))
    weights, smoother = (np.average(each, 0, softmax(evidence)) for each in (weights, smoothers))
    return weights, smoother @ (truth - np.tensordot(weights, scores, 1))


@pytest.mark.parametrize("has_kernel", [True, False])
@pytest.mark.parametrize("n_targets", [1, 3])
def test_conditioning_is_a_literal_gaussian_process(n_targets, has_kernel):
    """The weights lie well above 0, where their bound changes nothing."""
    rng = np.random.default_rng(0)
    X, scores = rng.normal(size=(20, 2)), rng.normal(size=(2, 14, n_targets))
    truth = rng.normal(0.7 * scores[0] + 0.4 * scores[1] + np.sin(X[:14, :1]) + 0.5, 0.3)
    kernel, row_weights = has_kernel * rbf_kernel(X), rng.uniform(0.3, 1, 14)
    prior = Prior(np.array([0.5, 0.5]), np.array([0.05, 0.02]), 0.05, 0.3)
    found = condition(prior, scores, truth, row_weights, kernel[:14, :14] if has_kernel else None)
    weights, added = gaussian_process(prior, scores, truth, row_weights, kernel)
    np.testing.assert_allclose(found.weights, weights, atol=1e-8)
    np.testing.assert_allclose(found.offset + kernel[:, :14] @ found.dual, added, atol=1e-8)


def test_scores_that_are_upside_down_get_no_weight_and_never_a_negative_one():
    truth = np.random.default_rng(0).normal(size=(30, 1))
    prior = Prior(np.ones(1), np.ones(1), 0.1, 0.1)
    assert condition(prior, -truth[None], truth, np.ones(30)).weights.tolist() == [0]


@pytest.mark.parametrize("make", [data.blobs, data.documents])
def test_each_kernels_candidate_scores_every_row_by_that_kernel(make):
    target = make(rows=90, pairs=0).problem().target
    target = target.compared_in(target.neighbourhoods)
    rows, dual = np.arange(90), np.random.default_rng(0).normal(size=(10, 3))
    kernels = [*kernels_of(target), replace(local_kernel(target), centred=False)]
    assert len(kernels) == 4
    for kernel in kernels:
        scores = kernel.candidate(rows[::9], dual).scores(target, rows)
        np.testing.assert_allclose(scores, kernel.among(rows)[:, ::9] @ dual, atol=1e-4)
        assert np.linalg.eigvalsh(kernel.among(rows)).min() > -1e-4
    local = local_kernel(target).candidate(rows[::9], dual).scores(target, rows)
    np.testing.assert_allclose(local, scores - scores.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("n_folds", [1, 5])
@pytest.mark.parametrize("origin", [Origin.LABEL, Origin.PAIR, Origin.REQUESTED, Origin.SELECTED])
def test_a_groups_labels_move_none_of_its_held_out_scores(origin, n_folds):
    rng, rows = np.random.default_rng(0), np.arange(60)
    truth, groups, origins = np.eye(3)[rng.integers(3, size=60)], rows // 3, rows // 3 % 4
    origins[origins == Origin.CORPUS] = Origin.SELECTED
    origins[groups == 0] = origin
    scores = rng.normal(truth - 1 / 3, 0.5, (2, 60, 3))
    kernel = rbf_kernel(rng.normal(size=(60, 2)))[:, origins != Origin.PAIR]

    def held_out(truth):
        known = Evidence.plain(Labels(rows, truth, rows >= 0), rows, groups % n_folds, groups)
        return Regression(
            known=replace(known, origins=origins),
            mean=np.full(3, 1 / 3),
            scores=scores,
            probabilities=np.full(2, 1 / 2),
            reach=1.0,
            neighbourhoods=np.full(kernel.shape[1], 0.1),
            retentions=np.ones(2),
            noise=0.1,
            variance=2 / 9,
            kernel=kernel,
            local_kernel=kernel,
        ).held_out()

    other = np.where(groups[:, None] == 0, np.roll(truth, 1, axis=1), truth)
    change = np.abs(held_out(other) - held_out(truth))
    assert change[:3].max() == 0 and change[3:].max() > 1e-3


def test_the_residual_on_a_graph_reads_the_stored_eigenvectors_once():
    reads, rng = [], np.random.default_rng(0)

    class Stored(dict):
        def __getitem__(self, name):
            reads.append(name)
            return super().__getitem__(name)

    values, vectors = np.array([0.9, 0.5]), rng.normal(size=(3 * ROW_CHUNK, 2))
    weights, scaled = rng.normal(size=(2, 3)), vectors / np.sqrt(1 - 0.99 * values)
    found = _on_graph(Stored(values=values, vectors=vectors), weights)
    expected = scaled / np.linalg.norm(scaled, axis=1, keepdims=True) @ weights
    np.testing.assert_allclose(found.values, expected, atol=1e-5)
    assert reads.count("vectors") == 1
