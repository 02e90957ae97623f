"""Ridge regression onto class scores: linear on sparse rows, with an RBF kernel on dense ones.

Time is bounded, and so linear in rows: past a few thousand rows the fit is approximate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import dpotrf, dtrtri

from dtl.numerics.arrays import FloatArray, IntArray, Matrix, squared_norms
from dtl.numerics.products import inner_products
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

EXACT_ROWS = 2500
LANDMARKS = 1536
PENALTIES = (0.1, 0.5, 3.0)
ROW_CHUNK = 1024
LINEAR_STEPS = 30


def rbf(X: FloatArray, landmarks: FloatArray, sharpness: float) -> FloatArray:
    """exp(-sharpness |x - z|^2), in the precision of X."""
    landmarks = landmarks.astype(X.dtype, copy=False)
    kernel = X @ (2 * sharpness * landmarks.T)
    kernel -= sharpness * squared_norms(X)[:, None]
    kernel -= sharpness * squared_norms(landmarks)
    # Far rows would give subnormal numbers, on which every later product crawls.
    return np.exp(kernel.clip(-30, 0, out=kernel), out=kernel)


@dataclass(frozen=True)
class Scorer:
    """Encoded rows to class scores. A row's score does not depend on its batch."""

    space: Space
    weights: FloatArray  # (landmarks or prepared columns, n_classes)
    bias: FloatArray
    landmarks: FloatArray | None = None  # prepared training rows; None for a linear scorer
    sharpness: float = 0.0

    def of_prepared(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        weights = self.weights.astype(precision, copy=False)
        if self.landmarks is None:
            return X @ weights + self.bias
        scores = np.empty((X.shape[0], len(self.bias)))
        for start in range(0, len(scores), ROW_CHUNK):
            rows = X[start : start + ROW_CHUNK].astype(precision)
            scores[start : start + ROW_CHUNK] = rbf(rows, self.landmarks, self.sharpness) @ weights
        return scores + self.bias

    def __call__(self, encoded: Encoded, precision: Any = np.float64) -> FloatArray:
        return self.of_prepared(self.space.apply(encoded), precision)

    def scaled(self, factor: float) -> "Scorer":
        return replace(self, weights=self.weights * factor, bias=self.bias * factor)

    def shifted(self, offset: FloatArray) -> "Scorer":
        return replace(self, bias=self.bias + offset)

    def record(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "space"}
        return fields | {"preparation": vars(self.space)}

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Scorer":
        fields = {name: value for name, value in record.items() if name != "preparation"}
        return cls(Space(**record["preparation"]), **fields)


def merged(scorers: Sequence[Scorer]) -> list[Scorer]:
    """Return scorers with the same sum, of which no two linear ones share a space."""
    alike: dict[Any, Scorer] = {}
    for number, scorer in enumerate(scorers):
        space = scorer.space
        key = (space.name, space.columns.tobytes()) if space.sparse else number
        if other := alike.get(key):
            scorer = replace(scorer, weights=scorer.weights + other.weights).shifted(other.bias)
        alike[key] = scorer
    return list(alike.values())


class _Fit(NamedTuple):
    weights: FloatArray
    held_out: FloatArray


def kernel_matrix(X: Matrix, sharpness: float) -> FloatArray:
    return rbf(X, X, sharpness) if isinstance(X, np.ndarray) else inner_products(X, X)


def scaled_sharpness(X: Matrix, factor: float) -> float:
    """Return `factor` over the rows' total variance, or 0 for sparse rows, which need none."""
    if not isinstance(X, np.ndarray):
        return 0.0
    return factor / (float(X.var(axis=0, dtype=np.float64).sum()) or 1.0)


def _leave_one_out(kernel: FloatArray, Y: FloatArray) -> Iterator[_Fit]:
    """Yield the dual weights for each penalty, with each row held out in turn, in closed form."""
    for penalty in PENALTIES:
        system = kernel.astype(np.float64)
        system[np.diag_indices(len(Y))] += penalty
        factor, _ = dpotrf(system.T, lower=1, overwrite_a=1)
        root, _ = dtrtri(factor, lower=1, overwrite_c=1)
        dual = root.T @ (root @ Y)
        yield _Fit(dual, Y - dual / np.einsum("ij,ij->j", root, root)[:, None])


def _exact(X: Matrix, Y: FloatArray, checked: IntArray, sharpness: float) -> Iterator[_Fit]:
    for dual, held_out in _leave_one_out(kernel_matrix(X, sharpness), Y):
        yield _Fit(dual if sharpness else X.T @ dual, held_out[checked])


def _on_landmarks(
    X: FloatArray, Y: FloatArray, checks: FloatArray, landmarks: FloatArray, sharpness: float
) -> Iterator[_Fit]:
    """Nystrom's method, whitened first so that the long sums can be in single precision."""
    among = rbf(landmarks.astype(np.float64), landmarks, sharpness)
    among[np.diag_indices(len(among))] += 1e-4
    whiten = dtrtri(scipy.linalg.cholesky(among))[0].astype(np.float32)
    gram, moments = np.zeros_like(among), np.zeros((len(among), Y.shape[1]))
    for start in range(0, len(X), 4 * ROW_CHUNK):
        cut = slice(start, start + 4 * ROW_CHUNK)
        features = rbf(X[cut], landmarks, sharpness)
        features = scipy.linalg.blas.strmm(1, whiten, features.T, trans_a=1, overwrite_b=1)
        gram += features @ features.T
        moments += features @ Y[cut].astype(np.float32)
    at_checks = rbf(checks.astype(np.float64), landmarks, sharpness)
    for penalty in PENALTIES:
        factor = scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram)))
        weights = whiten @ scipy.linalg.cho_solve(factor, moments)
        yield _Fit(weights, at_checks @ weights)


def _linear(X: Matrix, Y: FloatArray, checks: Matrix) -> Iterator[_Fit]:
    """Conjugate gradients on the dual, for every penalty and class at once."""
    penalties = np.repeat(np.array(PENALTIES[1:], np.float32), Y.shape[1])
    residual = np.tile(Y.astype(np.float32), len(PENALTIES[1:]))
    dual, direction = np.zeros_like(residual), residual.copy()
    sizes = first = np.square(residual).sum(axis=0) + 1e-30
    for _ in range(LINEAR_STEPS):
        image = X @ (X.T @ direction) + penalties * direction
        length = sizes / ((direction * image).sum(axis=0) + 1e-30)
        dual += length * direction
        residual -= length * image
        before, sizes = sizes, np.square(residual).sum(axis=0) + 1e-30
        if (sizes < 1e-4 * first).all():
            break
        direction = residual + sizes / before * direction
    for weights in np.hsplit(X.T @ dual, len(PENALTIES[1:])):
        yield _Fit(weights, checks @ weights)


def agreement(held_out: FloatArray, truth: FloatArray) -> float:
    """Return the correlation of scores with the truth, both centred by class."""
    scores, truth = held_out - held_out.mean(axis=0), truth - truth.mean(axis=0)
    sizes = np.linalg.norm(scores) * np.linalg.norm(truth)
    return float((scores * truth).sum() / sizes) if sizes > 0 else 0.0


def fit_ridge(
    space: Space, rows: Encoded, Y: FloatArray, checked: IntArray, sharpness: float = 1
) -> tuple[Scorer, FloatArray]:
    """Fit class scores `Y`, and return the scorer and its held-out scores on the `checked` rows.

    Those choose the penalty. Past EXACT_ROWS they are left out of the fit, so keep them few.
    """
    X, bias = space.apply(rows), Y.mean(axis=0, dtype=np.float64)
    sharpness, landmarks = scaled_sharpness(X, sharpness), None
    if len(Y) <= EXACT_ROWS:
        fits, landmarks = _exact(X, Y - bias, checked, sharpness), X if sharpness else None
    else:
        rest = np.setdiff1d(np.arange(len(Y)), checked)
        if sharpness:
            landmarks = X[sample(len(Y), LANDMARKS, seed=0)]
            fits = _on_landmarks(X[rest], Y[rest] - bias, X[checked], landmarks, sharpness)
        else:
            fits = _linear(X[rest], Y[rest] - bias, X[checked])
    best = max(fits, key=lambda fit: agreement(fit.held_out, Y[checked]))
    weights: FloatArray = np.ascontiguousarray(
        best.weights, np.float32 if landmarks is None else np.float64
    )
    return Scorer(space, weights, bias, landmarks, sharpness), best.held_out + bias


def fit_in_context(
    space: Space, rows: Encoded, Y: FloatArray, checked: IntArray, context: Encoded
) -> tuple[Scorer, FloatArray]:
    """As `fit_ridge` on sparse rows, each described by its similarity to unlabelled `context` rows.

    Words that keep the same company then count as alike, though no fitted row has both.
    """
    X, U, bias = space.apply(rows), space.apply(context), Y.mean(axis=0, dtype=float)
    centre = np.asarray(U.mean(axis=0))
    profiles = inner_products(X, U) - U @ centre
    profiles -= profiles.mean(axis=1, keepdims=True)
    lengths = np.sqrt(squared_norms(profiles))[:, None]
    lengths = np.maximum(lengths, 1e-12) / (scale := lengths.mean() or 1.0)
    profiles /= lengths * scale
    fits = (
        _Fit(dual, (held_out * lengths)[checked])
        for dual, held_out in _leave_one_out(profiles @ profiles.T, Y - bias)
    )
    best = max(fits, key=lambda fit: agreement(fit.held_out, Y[checked]))
    weights = (U.T @ (profiles.T @ best.weights) / scale).astype(np.float32)
    return Scorer(space, weights, bias - centre @ weights), best.held_out + bias
