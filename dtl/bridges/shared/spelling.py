"""Across common words and spellings, and a dictionary's: one model on character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from dtl.bridges.bridge import Bridge, Test
from dtl.bridges.first_scores import aligned, believed
from dtl.bridges.shared.carried import Carried, CarriedModel
from dtl.bridges.shared.glossary import glossary, grams_of
from dtl.bridges.shared.maths.coherence import Coherence, coherence, drift, shuffled_duals
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import FloatArray, Sparse
from dtl.numerics.kernels import kernel_among
from dtl.numerics.products import inner_products
from dtl.numerics.ridge import for_speed, kernel_ridge, sparse_ridge
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import FEATURES, GRAMS, Encoded
from dtl.spaces.documents import tf_idf
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

PENALTY = 1.0  # the source's own rows would choose less than a change of language bears
FEWEST_GRAMS = 50
LEAST_LEAD, FAIR_LEAD = 0.2, 0.3  # over chance; docs/bridges.md has languages on both sides
TESTED_ROWS, TESTED_WORDS = 1200, 3000
MOST_FITTED = 8000  # n-grams are many times the size of their text


class _Tested(NamedTuple):
    coherence: Coherence
    drift: float


def _common_space(source: Sparse, target: Sparse, name: str) -> Space:
    """An n-gram counts for more if it is rare, and about as common in both tables."""
    shares = [
        np.bincount(X.indices, minlength=X.shape[1]) / max(X.shape[0], 1) for X in (source, target)
    ]
    low, high = np.minimum(*shares), np.maximum(*shares)
    columns = np.flatnonzero(low)
    weights = (1 - np.log(high[columns])) * (low[columns] / high[columns]) ** 0.25
    return Space(name, columns, weights, damped=True, reads=GRAMS)


def _fit(space: Space, rows: Encoded, evidence: Evidence, exact: int) -> Fit:
    X, Y, checked = space.apply(rows), evidence.targets, evidence.checked
    if X.shape[0] <= exact:
        kernel = for_speed(kernel_among(X))
        dual, bias, held_out = kernel_ridge(kernel, Y, PENALTY, checked, evidence.groups)
        return Fit(Scorer(space, np.ascontiguousarray(X.T @ dual, np.float32), bias), held_out)
    fitted = np.delete(np.arange(len(Y)), checked)
    bias = Y[fitted].mean(axis=0, dtype=np.float64)
    (weights,) = sparse_ridge(X[fitted], Y[fitted] - bias, [PENALTY])
    return Fit(Scorer(space, weights, bias), X[checked] @ weights + bias)


def _test(
    X: Sparse, Y: FloatArray, rows: Sparse, parts: Sparse, words: Sparse, seed: int
) -> _Tested:
    """`X`, the target's `rows` and its `words` are in the common space. `parts` counts those."""
    duals = shuffled_duals(kernel_among(X), Y, PENALTY, seed)
    flat, shape = duals.reshape(len(duals), -1), duals.shape[1:]
    weights = (inner_products(words, X) @ flat).reshape(-1, *shape)
    likeness = inner_products(rows, X) - inner_products(X, X).mean(axis=0)
    return _Tested(
        coherence(parts, weights, seed), drift(likeness @ duals[:, 1:21].reshape(len(duals), -1))
    )


def _tested(space: Space, grams: Sparse, labels: Labels, target: Domain) -> _Tested:
    codebook, seed = target.codebook, target.seed
    spelt = (codebook.spellings if codebook.stemming else codebook.words)[:TESTED_WORDS]
    first_word = codebook.n_features - len(codebook.words)
    words = tf_idf(codebook).keeping(first_word + np.arange(len(spelt)))
    some = sample(len(labels.rows), TESTED_ROWS, seed)
    return target.workspace.once(
        _test,
        space.apply({GRAMS: grams[some]}),
        labels.targets[some],
        space.apply(target.sample),
        words.apply(target.sample),
        space.apply({GRAMS: grams_of(spelt)}),
        seed,
    )


def _model(
    problem: Problem, space: Space, grams: Sparse, labels: Labels, drifted: float
) -> CarriedModel:
    source, target = problem.source, problem.target
    evidence = grouped_evidence(source, labels)
    rows = {GRAMS: grams[np.searchsorted(labels.rows, evidence.rows)]}
    scorer, held_out = source.workspace.once(_fit, space, rows, evidence, source.sizes.exact)
    scorer = aligned(scorer, scorer(target.sample), held_out, believed(drifted))
    offset = drift(scorer(target.sample) - held_out.mean(axis=0))
    check = SourceCheck.of(problem.task, held_out, evidence, problem.source_prior)
    return CarriedModel(scorer, check, belief=max(1 - drifted / (offset or 1), 0))


@dataclass(eq=False)
class BySpelling(Carried):
    name = "spellings"

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        source, target, entries = problem.source, problem.target, problem.given_links
        sharing = problem.tries_shared
        if not (len(source.codebook.words) and len(target.codebook.words) and (sharing or entries)):
            return None
        most = min(source.most_fitted, MOST_FITTED)
        labels = source.labels.where(sample(len(source.labels.rows), most, source.seed))
        encoded, n_used = source.encoded(labels.rows), 0
        grams = encoded[GRAMS] if sharing else sp.csr_array(encoded[GRAMS].shape, dtype=np.float32)
        if entries:
            translated, n_used = glossary(entries, source.codebook, target.codebook)
            grams = grams + encoded[FEATURES][:, -len(source.codebook.words) :] @ translated
        space = _common_space(grams, target.sample[GRAMS], "shared character n-grams")
        if len(space.columns) < FEWEST_GRAMS:
            return None
        found, drifted = _tested(space, grams, labels, target)
        bridge = cls(found, partial(_model, problem, space, grams, labels, drifted))
        bridge.entries_used = n_used
        facts = {"matches": len(space.columns), "statistic": found.value, "null_99": found.null_99}
        bridge.test = Test(found.p_value, facts)
        return bridge

    @property
    def strength(self) -> float:
        """Short texts have few parts to agree, so twice the reach of chance is also enough."""
        value, usual, null_99, _ = self.coherence
        strength = (value - usual - LEAST_LEAD) / (FAIR_LEAD - LEAST_LEAD)
        return max(strength, 0) if value - usual >= 2 * (null_99 - usual) else strength
