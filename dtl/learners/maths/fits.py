"""Regressions onto the evidence: linear on sparse rows, with an RBF kernel on dense ones.

Time is bounded, and so linear in rows: past a few thousand rows the fit is approximate.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from dtl.evidence import Evidence
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import FloatArray, Matrix, dense, squared_norms
from dtl.numerics.kernels import correlation, kernel_among, rbf, scaled_sharpness
from dtl.numerics.products import inner_products
from dtl.numerics.ridge import Ridge, kernel_ridge, linear_ridge, sparse_ridge
from dtl.numerics.sampling import sample
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

PENALTIES = (0.1, 0.5, 3.0)
ROW_CHUNK = 4096
Option = tuple[FloatArray, FloatArray]  # one penalty's weights, and its centred held-out scores


class Training(NamedTuple):
    """What every regression on one domain's evidence is given."""

    rows: Encoded
    evidence: Evidence
    sizes: Sizes
    seed: int
    context: Encoded | None = None  # unlabelled rows of the same domain

    @property
    def mean(self) -> FloatArray:
        return self.evidence.targets.mean(axis=0, dtype=np.float64)

    @property
    def centred(self) -> FloatArray:
        return self.evidence.targets - self.mean

    @property
    def unchecked(self) -> np.ndarray:
        return np.delete(np.arange(len(self.evidence.rows)), self.evidence.checked)

    def best(self, options: Iterable[Option]) -> Option:
        """Return the weights whose held-out scores follow the truth best, and those scores."""
        weights, held_out = max(options, key=lambda each: correlation(each[1], self.evidence.truth))
        return weights, held_out + self.mean


def _exact(kernel: FloatArray, given: Training) -> Iterator[Option]:
    for penalty in PENALTIES:
        dual, left_out = kernel_ridge(kernel, given.centred, penalty)
        yield dual, left_out[given.evidence.checked]


def _on_landmarks(
    X: FloatArray, given: Training, landmarks: FloatArray, sharpness: float
) -> Iterator[Option]:
    """Nystrom's method, whitened first so that the long sums can be in single precision."""
    among = rbf(landmarks.astype(np.float64), landmarks, sharpness)
    whiten = Ridge(among, 1e-4).inverse_root().astype(np.float32)
    Y, fitted = given.centred.astype(np.float32), given.unchecked
    gram, moments = np.zeros_like(among), np.zeros((len(among), Y.shape[1]))
    for start in range(0, len(fitted), ROW_CHUNK):
        rows = fitted[start : start + ROW_CHUNK]
        features = rbf(X[rows], landmarks, sharpness)
        features = scipy.linalg.blas.strmm(1, whiten, features.T, lower=1, overwrite_b=1)
        gram += features @ features.T
        moments += features @ Y[rows]
    at_checks = rbf(X[given.evidence.checked].astype(np.float64), landmarks, sharpness)
    for penalty in PENALTIES:
        weights = whiten.T @ Ridge(gram, penalty).solve(moments)
        yield weights, at_checks @ weights


def _fit_sparse(space: Space, X: Matrix, given: Training) -> Fit:
    if X.shape[0] <= given.sizes.exact:
        dual, held_out = given.best(_exact(kernel_among(X), given))
        weights = X.T @ dual
    else:
        each = sparse_ridge(X[given.unchecked], given.centred[given.unchecked], PENALTIES[1:])
        weights, held_out = given.best((own, X[given.evidence.checked] @ own) for own in each)
    return Fit(Scorer(space, np.ascontiguousarray(weights, np.float32), given.mean), held_out)


def fit_plain(space: Space, given: Training, narrowness: float = 1.0) -> Fit:
    """The checked rows choose the penalty. Where they are few of many, they are not fitted."""
    X = space.apply(given.rows)
    if not isinstance(X, np.ndarray):
        return _fit_sparse(space, X, given)
    sharpness = scaled_sharpness(X, narrowness)
    if len(X) <= given.sizes.exact:
        landmarks, options = X, _exact(kernel_among(X, narrowness), given)
    else:
        landmarks = X[sample(len(X), given.sizes.landmarks, given.seed)]
        options = _on_landmarks(X, given, landmarks, sharpness)
    weights, held_out = given.best(options)
    scorer = Scorer(space, np.ascontiguousarray(weights), given.mean, landmarks, sharpness)
    return Fit(scorer, held_out)


def fit_factored(space: Space, given: Training, narrowness: float = 1.0) -> Fit:
    """At middling sizes one exact factorisation costs no more than landmarks, and fits better."""
    if space.sparse or not given.sizes.exact < len(given.evidence.rows) <= given.sizes.factored:
        return fit_plain(space, given, narrowness)
    X = dense(space.apply(given.rows))
    fitted, sharpness = X[given.unchecked], scaled_sharpness(X, narrowness)
    dual = Ridge(rbf(fitted, fitted, sharpness), PENALTIES[0]).solve(given.centred[given.unchecked])
    scorer = Scorer(space, dual.astype(np.float64), given.mean, fitted, sharpness)
    return Fit(scorer, scorer.in_space(X[given.evidence.checked]))


def fit_linear(space: Space, given: Training) -> Fit:
    """For dense rows of unit variance, with no kernel."""
    X = dense(space.apply(given.rows))
    options = linear_ridge(X, given.centred, given.evidence.checked, [1 + 1e-4 * len(X)])
    weights, held_out = given.best(options)
    return Fit(Scorer(space, weights, given.mean), held_out)


def fit_in_context(space: Space, given: Training) -> Fit:
    """For sparse rows, each described by its similarity to the unlabelled rows of the context.

    Words that keep the same company then count as alike, though no fitted row has both.
    """
    assert given.context
    X, U = space.apply(given.rows), space.apply(given.context)
    centre = np.asarray(U.mean(axis=0))
    profiles = inner_products(X, U) - U @ centre
    profiles -= profiles.mean(axis=1, keepdims=True)
    lengths = np.sqrt(squared_norms(profiles))[:, None]
    lengths = np.maximum(lengths, 1e-12) / (scale := lengths.mean() or 1.0)
    profiles /= lengths * scale
    options = _exact((profiles @ profiles.T).astype(np.float64), given)
    checked_lengths = lengths[given.evidence.checked]
    dual, held_out = given.best((dual, scores * checked_lengths) for dual, scores in options)
    weights = (U.T @ (profiles.T @ dual) / scale).astype(np.float32)
    return Fit(Scorer(space, weights, given.mean - centre @ weights), held_out)
