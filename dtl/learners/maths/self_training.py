"""Self-training: each row's first scores are improved by the predictions of the other rows.

It assumes that rows which are alike tend to share a class.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr, softmax

from dtl.constants import BALANCE, CARRIED, NEIGHBOURS, SHARPNESS, STRUCTURE_WEIGHT
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, one_hot
from dtl.numerics.ridge import Ridge, for_speed, smoother

ROUNDS, BALANCE_STEPS = 4, 40
SPREAD = 0.6  # of the scores, as a part of the labels' own
PENALTY = 1.0  # a row's own weight in the kernel


class Structure(NamedTuple):
    """Two matrices, (rows, rows), that predict a row from the others. Diagonals are zero."""

    regression: FloatArray
    graph: FloatArray
    precisions: FloatArray  # the diagonal of (kernel + PENALTY I)^-1

    @classmethod
    def of(cls, kernel: FloatArray) -> "Structure":
        """Return the leave-one-out ridge smoother and the random walk of a centred kernel."""
        weights, precisions = smoother(for_speed(kernel), PENALTY)
        return cls(weights.astype(np.float32, copy=False), _walk(kernel), precisions)

    def says(self, answers: FloatArray) -> FloatArray:
        """Return each row's scores as predicted from the others' answers, at unit variance."""
        centred = (answers - answers.mean(axis=0)).astype(np.float32)
        return unit(unit(self.regression @ centred) + unit(self.graph @ centred))

    def information(self, scores: FloatArray) -> float:
        """Return the mutual information of a row's class and a neighbour's (Ji et al. 2019).

        It falls when a cluster is split between classes, and also when one class swallows another.
        """
        classes = one_hot(scores.argmax(axis=1), scores.shape[1])
        joint = classes.T @ (self.graph @ classes) / len(classes)
        return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())


class Trained(NamedTuple):
    answers: FloatArray  # each row's sharpened probabilities
    scores: FloatArray  # what the others' answers say of each row, on the scale of labels


def unit(scores: FloatArray) -> FloatArray:
    """Return the scores, centred and scaled to a total variance of 1."""
    return (scores - scores.mean(axis=0)) / (np.sqrt(scores.var(axis=0).sum()) or 1)


def _walk(kernel: FloatArray) -> FloatArray:
    """Return how often a walk from each row visits each other row, on the graph of neighbours."""
    n_rows, likeness = len(kernel), kernel.astype(np.float32)
    np.fill_diagonal(likeness, -np.inf)
    k = max(min(NEIGHBOURS, n_rows // 4), 1)
    edges = np.zeros_like(likeness)
    np.put_along_axis(edges, np.argpartition(-likeness, k - 1, axis=1)[:, :k], 1, axis=1)
    edges += edges.T
    degrees = edges.sum(axis=1)
    # With D the degrees, (I - c edges / D)^-1 is (D - c edges)^-1 D, and that matrix is symmetric.
    edges *= -CARRIED
    np.fill_diagonal(edges, degrees)
    visits = Ridge(edges, 0).inverse() * degrees
    np.fill_diagonal(visits, 0)
    return visits / visits.sum(axis=1, keepdims=True)


def _sharpened(scores: FloatArray, spread: float, prior: FloatArray) -> FloatArray:
    """Return sharpened probabilities, with class shares drawn part of the way to the prior.

    With free shares, one class would absorb a poorly separated one. With fixed shares, a clear
    cluster would be split in two.
    """
    logits = SHARPNESS * np.sqrt(len(prior)) * scores / spread
    odds, bias = softmax(logits.astype(np.float64), axis=1) + 1e-30, np.zeros(len(prior))
    for _ in range(BALANCE_STEPS):
        found = (1 / (odds @ np.exp(bias))) @ odds / len(odds)
        bias = BALANCE * np.log(prior.clip(1e-9) / found)
    return softmax(logits + bias, axis=1)


def self_train(
    structure: Structure, first: FloatArray, prior: FloatArray, known: Labels
) -> Trained:
    """Return the rows' answers and scores after some rounds of self-training from `first`.

    `prior` has the expected class shares. The `known` rows, given by their positions in `first`,
    keep their labels as their answers.
    """
    spread = SPREAD * np.sqrt(max(1 - np.square(prior).sum(), 0.05))
    scores = prior + spread * (start := unit(first))
    for _ in range(ROUNDS):
        answers = _sharpened(scores, spread, prior)
        answers[known.rows] = known.targets
        said = structure.says(answers)
        scores = answers.mean(axis=0) + spread * unit(STRUCTURE_WEIGHT * said + start)
    return Trained(answers, answers.mean(axis=0) + spread * said)
