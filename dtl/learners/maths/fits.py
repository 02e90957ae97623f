"""Regressions onto the evidence: linear on sparse rows, with an RBF kernel on dense ones.

Time is bounded, and so linear in rows: past a few thousand rows the fit is approximate.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from dtl.evidence import Evidence
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, dense, squared_norms
from dtl.numerics.components import leading_axes
from dtl.numerics.kernels import correlation, kernel_among, rbf, scaled_sharpness
from dtl.numerics.products import inner_products
from dtl.numerics.ridge import (
    FEW_ROWS,
    Ridge,
    Solution,
    any_width_ridge,
    for_speed,
    kernel_ridge,
    linear_ridge,
    sparse_ridge,
)
from dtl.numerics.sampling import sample
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

PENALTIES = (0.1, 0.5, 3.0)
PENALTIES_A_ROW = (1e-4, 0.03, 0.3, 1.0, 3.0)  # from least squares to nearly one column at a time
CLEARLY_WORSE = 0.002  # in correlation
ROW_CHUNK = 4096


class Training(NamedTuple):
    """What every regression on one domain's evidence is given."""

    rows: Encoded
    evidence: Evidence
    sizes: Sizes
    seed: int
    context: Encoded | None = None  # unlabelled rows of the same domain

    @property
    def unchecked(self) -> IntArray:
        return np.delete(np.arange(len(self.evidence.rows)), self.evidence.checked)

    @property
    def centred(self) -> tuple[FloatArray, FloatArray]:
        """The unchecked rows' targets less their mean, and that mean."""
        Y = self.evidence.targets[self.unchecked]
        return Y - (mean := Y.mean(axis=0, dtype=np.float64)), mean


def best_of(options: Iterable[Solution], evidence: Evidence) -> tuple[int, Solution]:
    """Return the option that follows the truth best. Each turn's scores are by the others' best."""
    each, truth = list(options), evidence.truth

    def best(rows: BoolArray) -> int:
        return int(np.argmax([correlation(own.held_out[rows], truth[rows]) for own in each]))

    held_out = evidence.in_turns(lambda others, own: each[best(others)].held_out[own])
    chosen = best(np.ones(len(truth), bool))
    return chosen, each[chosen]._replace(held_out=held_out)


def _while_better(options: Iterable[Solution], truth: FloatArray) -> Iterator[Solution]:
    """The options come by rising penalty. Once one is clearly too large, so are the rest."""
    best = -np.inf
    for option in options:
        yield option
        if (found := correlation(option.held_out, truth)) < best - CLEARLY_WORSE:
            return
        best = max(best, found)


def _exact(kernel: FloatArray, evidence: Evidence) -> Iterator[Solution]:
    kernel, held = for_speed(kernel), (evidence.checked, evidence.groups)
    options = (kernel_ridge(kernel, evidence.targets, penalty, *held) for penalty in PENALTIES)
    return options if len(kernel) <= FEW_ROWS else _while_better(options, evidence.truth)


def _on_landmarks(
    X: FloatArray, given: Training, landmarks: FloatArray, sharpness: float
) -> Solution:
    """Nystrom's method, whitened first so that the long sums can be in single precision."""
    among = rbf(landmarks.astype(np.float64), landmarks, sharpness)
    whiten = Ridge(among, 1e-4).inverse_root().astype(np.float32)

    def features(rows: IntArray) -> FloatArray:
        kernel = rbf(X[rows], landmarks, sharpness)
        return scipy.linalg.blas.strmm(1, whiten, kernel.T, lower=1, overwrite_b=1)

    (Y, mean), fitted = given.centred, given.unchecked
    gram, moments = np.zeros_like(among), np.zeros((len(among), Y.shape[1]))
    for start in range(0, len(fitted), ROW_CHUNK):
        some = features(fitted[start : start + ROW_CHUNK])
        gram += some @ some.T
        moments += some @ Y[start : start + ROW_CHUNK].astype(np.float32)
    gram, at_checks = for_speed(gram), features(given.evidence.checked).T
    each = (Ridge(gram, penalty).solve(moments) for penalty in PENALTIES)
    options = (Solution(own, mean, at_checks @ own + mean) for own in each)
    best = best_of(_while_better(options, given.evidence.truth), given.evidence)[1]
    return best._replace(weights=whiten.T @ best.weights.astype(np.float64))


def _fit_sparse(space: Space, X: Matrix, given: Training) -> Fit:
    evidence = given.evidence
    if X.shape[0] <= given.sizes.exact:
        dual, bias, held_out = best_of(_exact(kernel_among(X), evidence), evidence)[1]
        weights = X.T @ dual
    else:
        (Y, mean), checks = given.centred, X[evidence.checked]
        each = sparse_ridge(X[given.unchecked], Y, PENALTIES[1:])
        options = (Solution(own, mean, checks @ own + mean) for own in each)
        weights, bias, held_out = best_of(options, evidence)[1]
    return Fit(Scorer(space, np.ascontiguousarray(weights, np.float32), bias), held_out)


def fit_plain(space: Space, given: Training, narrowness: float = 1.0) -> Fit:
    """The checked rows choose the penalty. Where they are few of many, they are not fitted."""
    X = space.apply(given.rows)
    if not isinstance(X, np.ndarray):
        return _fit_sparse(space, X, given)
    sharpness = scaled_sharpness(X, narrowness)
    if len(X) <= given.sizes.exact:
        options = _exact(kernel_among(X, narrowness), given.evidence)
        landmarks, (weights, bias, held_out) = X, best_of(options, given.evidence)[1]
    else:
        landmarks = X[sample(len(X), given.sizes.landmarks, given.seed)]
        weights, bias, held_out = _on_landmarks(X, given, landmarks, sharpness)
    return Fit(Scorer(space, np.ascontiguousarray(weights), bias, landmarks, sharpness), held_out)


def fit_factored(space: Space, given: Training, narrowness: float = 1.0) -> Fit:
    """At middling sizes one exact factorisation costs no more than landmarks, and fits better."""
    if space.sparse or not given.sizes.exact < len(given.evidence.rows) <= given.sizes.factored:
        return fit_plain(space, given, narrowness)
    X, (Y, mean) = dense(space.apply(given.rows)), given.centred
    fitted, sharpness = X[given.unchecked], scaled_sharpness(X, narrowness)
    dual = Ridge(rbf(fitted, fitted, sharpness), PENALTIES[0]).solve(Y)
    scorer = Scorer(space, dual.astype(np.float64), mean, fitted, sharpness)
    return Fit(scorer, scorer.in_space(X[given.evidence.checked]))


def _stretched(fit: Solution, mean: Solution, factor: float) -> Solution:
    return Solution(*(flat + factor * (own - flat) for own, flat in zip(fit, mean, strict=True)))


def fit_linear(space: Space, given: Training) -> Fit:
    """For dense rows of unit variance, with no kernel. The checked rows choose the penalty.

    A large one shrinks every score, which a blend would take for error. So each fit is stretched
    until the rows' main axis is not shrunk. No label has a say in that factor.
    """
    X, evidence = dense(space.apply(given.rows)), given.evidence
    penalties = [1 + each * len(X) for each in PENALTIES_A_ROW]
    held = evidence.checked, evidence.groups
    fits = any_width_ridge(X, evidence.targets, penalties, *held)
    (mean,) = linear_ridge(np.zeros((len(X), 1)), evidence.targets, [1], *held)
    centred = X - X.mean(axis=0)
    main_axis = max(float(np.square(centred @ leading_axes(centred, 1, given.seed)).sum()), 1)
    options = (
        _stretched(fit, mean, 1 + penalty / main_axis)
        for fit, penalty in zip(fits, penalties, strict=True)
    )
    weights, bias, held_out = best_of(options, evidence)[1]
    return Fit(Scorer(space, weights, bias), held_out)


def fit_in_context(space: Space, given: Training) -> Fit:
    """For sparse rows, each described by its similarity to the unlabelled rows of the context.

    Words that keep the same company then count as alike, though no fitted row has both.
    """
    assert given.context
    X, U = space.apply(given.rows), space.apply(given.context)
    centre = np.asarray(U.mean(axis=0))
    profiles = inner_products(X, U) - U @ centre
    profiles -= profiles.mean(axis=1, keepdims=True)
    profiles /= (scale := np.sqrt(squared_norms(profiles)).mean() or 1.0)
    options = _exact((profiles @ profiles.T).astype(np.float64), given.evidence)
    dual, bias, held_out = best_of(options, given.evidence)[1]
    weights = (U.T @ (profiles.T @ dual) / scale).astype(np.float32)
    return Fit(Scorer(space, weights, bias - centre @ weights), held_out)
