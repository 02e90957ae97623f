"""Ridge regressions: linear, with a Gaussian kernel, and on sparse rows.

Time is bounded, and so linear in rows: past a few thousand rows the fit is approximate. The checked
rows choose each penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import strmm

from dtl.evidence import Evidence
from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training, best_of
from dtl.learners.maths.predictors import Kernel, Linear
from dtl.numerics.arrays import FloatArray, dense, squared_norms
from dtl.numerics.components import leading_axes
from dtl.numerics.kernels import kernel_among, rbf, scaled_sharpness
from dtl.numerics.products import inner_products
from dtl.numerics.ridge import (
    Ridge,
    Solution,
    for_speed,
    kernel_ridge,
    linear_ridge,
    sparse_ridge,
)
from dtl.numerics.sampling import sample
from dtl.settings.sizes import Sizes

PENALTIES = (0.1, 0.5, 3.0)  # beside a kernel whose diagonal is 1; held-out rows choose one
# Of a column's sum of squares. In a spectrum, the label may lie in a very faint direction.
LINEAR_PENALTIES = tuple(np.geomspace(3, 1e-9, 14))
ROW_CHUNK = 4096


def _exact(
    kernel: FloatArray, evidence: Evidence, penalties: Sequence[float]
) -> tuple[float, Solution]:
    """Return the penalty that the held-out rows prefer, and kernel ridge's solution with it."""
    kernel, held = for_speed(kernel), (evidence.checked, evidence.groups)
    options = (kernel_ridge(kernel, evidence.targets, penalty, *held) for penalty in penalties)
    chosen, best = best_of(options, evidence)
    return penalties[chosen], best


def _centred(Y: FloatArray) -> tuple[FloatArray, FloatArray]:
    return Y - (mean := Y.mean(axis=0, dtype=np.float64)), mean


@dataclass(frozen=True)
class LinearRidge(Learner):
    """Linear ridge regression on dense rows.

    A large penalty shrinks every score, which a blend would take for error. So each fit is scaled
    up until the rows' first principal axis is not shrunk. That scale does not depend on the labels.
    """

    def suits(self, shape: Shape) -> bool:
        return not shape.sparse

    def fit(self, given: Training) -> Fit:
        X, evidence = dense(given.X), given.evidence
        size = len(X) * float(X.var(axis=0, dtype=np.float64).mean()) or 1.0
        penalties = [size * each for each in LINEAR_PENALTIES]
        held = evidence.checked, evidence.groups
        options = linear_ridge(X, evidence.targets, penalties, *held, stretched=True)
        chosen, (weights, bias, held_out) = best_of(options, evidence)
        return Fit(Linear(np.ascontiguousarray(weights)), bias, held_out, penalties[chosen])

    def refit(self, first: Fit, shard: Shard) -> Fit:
        X, penalty, none = dense(shard.X), first.penalty / shard.n_shards, np.zeros(0, int)
        ((weights, bias, _),) = linear_ridge(X, shard.Y, [penalty], none, none, stretched=True)
        return first._replace(predictor=Linear(np.ascontiguousarray(weights)), bias=bias)


class _Landmarks:
    """Nystrom's method, whitened first so that the long sums can be in single precision."""

    def __init__(
        self, landmarks: FloatArray, sharpness: float, X: FloatArray, Y: FloatArray
    ) -> None:
        self.landmarks, self.sharpness = landmarks, sharpness
        among = rbf(landmarks.astype(np.float64), landmarks, sharpness)
        self.whiten = Ridge(among, 1e-4).inverse_root().astype(np.float32)
        (Y, self.mean), self.gram = _centred(Y), np.zeros_like(among)
        self.moments = np.zeros((len(among), Y.shape[1]))
        for start in range(0, len(X), ROW_CHUNK):
            some = self.features(X[start : start + ROW_CHUNK])
            self.gram += some @ some.T
            self.moments += some @ Y[start : start + ROW_CHUNK].astype(np.float32)

    def features(self, X: FloatArray) -> FloatArray:
        kernel = rbf(X, self.landmarks, self.sharpness)
        return strmm(1, self.whiten, kernel.T, lower=True)  # half the work of a full product

    def solve(self, penalty: float) -> FloatArray:
        return Ridge(self.gram, penalty).solve(self.moments)

    def predictor(self, solved: FloatArray) -> Kernel:
        return Kernel(self.whiten.T @ solved, self.landmarks, self.sharpness)


@dataclass(frozen=True)
class KernelRidge(Learner):
    narrowness: float = 1.0
    penalties: tuple[float, ...] = PENALTIES

    def suits(self, shape: Shape) -> bool:
        return not shape.sparse

    def fit(self, given: Training) -> Fit:
        X, evidence = dense(given.X), given.evidence
        sharpness = scaled_sharpness(X, self.narrowness)
        if given.is_exact:
            penalty, best = _exact(rbf(X, X, sharpness), evidence, self.penalties)
            return Fit(Kernel(best.weights, X, sharpness), best.bias, best.held_out, penalty)
        landmarks, fitted = X[sample(len(X), given.sizes.landmarks, given.seed)], given.unchecked
        sums = _Landmarks(landmarks, sharpness, X[fitted], evidence.targets[fitted])
        at_checks = sums.features(X[evidence.checked]).T
        each = map(sums.solve, self.penalties)
        options = (Solution(own, sums.mean, at_checks @ own + sums.mean) for own in each)
        chosen, best = best_of(options, evidence)
        return Fit(sums.predictor(best.weights), best.bias, best.held_out, self.penalties[chosen])

    def refit(self, first: Fit, shard: Shard) -> Fit:
        """Return the fit to a shard: exact for one shard of moderate size, else by landmarks.

        At moderate sizes one exact factorisation costs little more, and fits better.
        """
        kernel = first.predictor
        assert isinstance(kernel, Kernel)
        X, sharpness = dense(shard.X), kernel.sharpness
        if shard.n_shards == 1 and len(X) <= Sizes().factored:
            Y, mean = _centred(shard.Y)
            dual = Ridge(rbf(X, X, sharpness), first.penalty).solve(Y).astype(np.float64)
            return first._replace(predictor=Kernel(dual, X, sharpness), bias=mean)
        sums = _Landmarks(kernel.landmarks, sharpness, X, shard.Y)
        solved = sums.solve(first.penalty / shard.n_shards)
        return first._replace(predictor=sums.predictor(solved), bias=sums.mean)


@dataclass(frozen=True)
class KernelOnComponents(KernelRidge):
    """Kernel ridge regression on the leading principal components.

    Among many noisy columns all rows are about equally far apart, so the other axes are dropped.
    """

    dimensions: int = 40

    def fit(self, given: Training) -> Fit:
        X = dense(given.X)
        if X.shape[1] <= self.dimensions:
            return super().fit(given)
        some = X[sample(len(X), given.sizes.exact, given.seed)]
        axes = leading_axes(some - some.mean(axis=0), self.dimensions, given.seed)
        fit = super().fit(given._replace(X=X @ axes))
        return fit._replace(predictor=replace(fit.predictor, axes=axes))  # type: ignore[call-arg]

    def refit(self, first: Fit, shard: Shard) -> Fit:
        assert isinstance(first.predictor, Kernel)
        if (axes := first.predictor.axes) is None:
            return super().refit(first, shard)
        fit = super().refit(first, shard._replace(X=shard.X @ axes))
        return fit._replace(predictor=replace(fit.predictor, axes=axes))  # type: ignore[call-arg]


@dataclass(frozen=True)
class SparseRidge(Learner):
    penalties: tuple[float, ...] = PENALTIES

    def suits(self, shape: Shape) -> bool:
        return shape.sparse

    def fit(self, given: Training) -> Fit:
        X, evidence = given.X, given.evidence
        if given.is_exact:
            penalty, (dual, bias, held_out) = _exact(kernel_among(X), evidence, self.penalties)
            weights = X.T @ dual
        else:
            (Y, mean), checks = _centred(evidence.targets[given.unchecked]), X[evidence.checked]
            penalties = self.penalties[-2:]  # the solver is slow to reach the faintest
            each = sparse_ridge(X[given.unchecked], Y, penalties)
            options = (Solution(own, mean, checks @ own + mean) for own in each)
            chosen, (weights, bias, held_out) = best_of(options, evidence)
            penalty = penalties[chosen]
        return Fit(Linear(np.ascontiguousarray(weights, np.float32)), bias, held_out, penalty)

    def refit(self, first: Fit, shard: Shard) -> Fit:
        Y, mean = _centred(shard.Y)
        (weights,) = sparse_ridge(shard.X, Y, [first.penalty / shard.n_shards])
        return first._replace(predictor=Linear(np.ascontiguousarray(weights)), bias=mean)


@dataclass(frozen=True)
class RidgeInContext(Learner):
    """Ridge regression on each sparse row's similarities to a set of unlabelled rows.

    Words that occur in the same contexts then count as alike, even if no fitted row has both.
    """

    @property
    def needs_context(self) -> bool:
        return True

    def suits(self, shape: Shape) -> bool:
        return shape.sparse and shape.rows <= shape.sizes.exact

    def fit(self, given: Training) -> Fit:
        U = given.context
        assert U is not None
        centre = np.asarray(U.mean(axis=0))
        profiles = inner_products(given.X, U) - U @ centre
        profiles -= profiles.mean(axis=1, keepdims=True)
        profiles /= (scale := np.sqrt(squared_norms(profiles)).mean() or 1.0)
        kernel = (profiles @ profiles.T).astype(np.float64)
        penalty, (dual, bias, held_out) = _exact(kernel, given.evidence, PENALTIES)
        weights = (U.T @ (profiles.T @ dual) / scale).astype(np.float32)
        return Fit(Linear(weights), bias - centre @ weights, held_out, penalty)
