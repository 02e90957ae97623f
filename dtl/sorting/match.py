"""`match_features`: the checks, the choice of solver and the result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dtl.errors import InputError
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.sorting.dependence import (
    MIN_FEATURES,
    row_agreement,
    structural_similarity,
)
from dtl.sorting.published import sort_as_published
from dtl.sorting.search import attempt, default_starts, objective

MAX_FEATURES = 5000


@dataclass(frozen=True, eq=False)
class FeatureMatch:
    """Source feature `source_index[i]` is target feature `target_index[i]`."""

    source_index: IntArray  # ascending
    target_index: IntArray
    objective: float
    similarity: float  # Wang and Yang's eq. 7 on the matched features
    agreement: FloatArray  # for each match, the correlation of its two kernel rows

    def __post_init__(self) -> None:
        for array in (self.source_index, self.target_index, self.agreement):
            array.setflags(write=False)


def check_size(n_features: int, name: str) -> None:
    if n_features < MIN_FEATURES:
        raise InputError(
            f"Matching needs at least {MIN_FEATURES} features a side, and {name} has {n_features}."
        )
    if n_features > MAX_FEATURES:
        raise InputError(
            f"Matching takes at most {MAX_FEATURES:,} features a side, as its time grows with "
            f"their cube, and {name} has {n_features:,}. Keep fewer."
        )


def _numbers(value: Any, name: str) -> FloatArray:
    try:
        array = np.asarray(value.toarray() if sp.issparse(value) else value, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from error
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} holds NaN or infinity. A constant feature has no correlation: drop it first."
        )
    return array


def checked_kernel(value: Any, name: str) -> FloatArray:
    shape = np.shape(value)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} must be square, features by features, but has shape {shape}.")
    check_size(shape[0], name)
    K = _numbers(value, name)
    if (gap := np.abs(K - K.T).max()) > 1e-4 * np.abs(K).max():
        raise InputError(f"{name} must be symmetric, but differs from its transpose by {gap:.3g}.")
    return (K + K.T) / 2


def _checked_known(known: Any, shape: tuple[int, int]) -> IntArray:
    listed = list(known.items() if isinstance(known, Mapping) else known)
    for pair in listed:
        whole = np.shape(pair) == (2,) and np.asarray(pair).dtype.kind in "iu"
        if not (whole and all(0 <= at < size for at, size in zip(pair, shape, strict=True))):
            raise InputError(
                f"known holds {pair!r}. Each entry must be a source feature's position, below "
                f"{shape[0]}, and a target feature's, below {shape[1]}."
            )
    pairs = np.unique(np.array(listed, np.int64).reshape(-1, 2), axis=0)
    for side, positions in zip(("source", "target"), pairs.T, strict=True):
        if (counts := np.bincount(positions, minlength=1)).max() > 1:
            raise InputError(f"known gives {side} feature {counts.argmax()} two counterparts.")
    return pairs


def check_published(shape: tuple[int, int], n_known: int) -> None:
    if shape[0] != shape[1] or n_known:
        raise InputError(
            "The published solver needs as many features on each side and takes no known matches, "
            f"but there are {shape[0]} and {shape[1]} features and {n_known} known matches. "
            "Use the default solver."
        )


def with_counterparts(
    K_source: FloatArray, K_target: FloatArray, least: float, protected: IntArray
) -> IntArray:
    """Return the positions, in two sorted kernels, of the features whose rows agree by `least`.

    The worst go first, because a feature with no counterpart also spoils the others' rows.
    """
    kept = np.arange(len(K_source))
    while len(kept) > MIN_FEATURES:
        agreement = row_agreement(K_source[np.ix_(kept, kept)], K_target[np.ix_(kept, kept)])
        agreement[np.isin(kept, protected)] = np.inf
        if not (n_poor := int((agreement < least).sum())):
            break
        n_dropped = min(n_poor // 4 + 1, len(kept) - MIN_FEATURES)
        kept = np.delete(kept, np.argsort(agreement)[:n_dropped])
    return kept


def match_features(
    K_source: ArrayLike,
    K_target: ArrayLike,
    *,
    known: Mapping[int, int] | Iterable[tuple[int, int]] = (),
    affinity: ArrayLike | None = None,
    min_agreement: float | None = None,
    solver: Literal["annealing", "published"] = "annealing",
    random_state: int = 0,
) -> FeatureMatch:
    """Find which source feature is which target feature, from each domain's own feature kernel.

    With S and T the two kernels on the W matched features, in matching order, and H the centring
    matrix, the objective is Wang and Yang's eq. 10 scaled to at most 1, plus a linear term:

        <HSH, HTH> / (|HSH| |HTH|)  +  sum of the matches' affinity / (W (W - 1) / 2)

    Diagonals are ignored, and so are each kernel's unit and offset. The search is a heuristic.

    Parameters
    ----------
    K_source, K_target : symmetric, shapes (m, m) and (n, n), from 4 to 5,000 features each
        Every feature of the smaller one is matched.
    known : pairs of a source position and a target position, which the match will contain
    affinity : shape (m, n), other evidence for each match, as a log-likelihood
    min_agreement : from -1 to 1
        Leave out, as having no counterpart, features whose two kernel rows correlate less than
        this. At least 4 matches remain.
    solver : "annealing", or "published" for Algorithm 1, which searches without `affinity`
    """
    A, B = checked_kernel(K_source, "K_source"), checked_kernel(K_target, "K_target")
    shape = (len(A), len(B))
    pairs = _checked_known(known, shape)
    linear = None if affinity is None else _numbers(affinity, "affinity")
    if linear is not None and linear.shape != shape:
        raise InputError(f"affinity has shape {linear.shape}, and the kernels call for {shape}.")
    if min_agreement is not None and not -1 <= min_agreement <= 1:
        raise InputError(f"min_agreement is a correlation, from -1 to 1, not {min_agreement}.")

    source: IntArray
    if solver == "published":
        check_published(shape, len(pairs))
        source, target = np.arange(len(A)), sort_as_published(A, B)
    elif solver == "annealing":
        starts = range(default_starts(*shape))
        attempts = (attempt(A, B, linear, pairs, start, random_state) for start in starts)
        source, target, *_ = max(attempts, key=lambda found: found.objective)
    else:
        raise InputError(f'solver must be "annealing" or "published", not {solver!r}.')

    S, T = A[np.ix_(source, source)], B[np.ix_(target, target)]
    if min_agreement is not None:
        kept = with_counterparts(S, T, min_agreement, np.searchsorted(source, pairs[:, 0]))
        source, target = source[kept], target[kept]
        S, T = S[np.ix_(kept, kept)], T[np.ix_(kept, kept)]
    value = objective(A, B, linear, source, target)
    return FeatureMatch(source, target, value, structural_similarity(S, T), row_agreement(S, T))
