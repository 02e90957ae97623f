"""How the known rows update the hypotheses' weights and the residual. All is on arrays.

The rows come in three steps, and each step starts from what the last one left.

1. Lent labels weigh the hypotheses from the sources.
2. True labels weigh all hypotheses again, and fit an offset and a residual.
3. Labels that may have been selected add a faint residual close to them, and change nothing else.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_AMPLITUDE
from dtl.evidence import Evidence, Origin
from dtl.learners.maths.conditioning import Prior, condition, leeway, without_slight
from dtl.learners.maths.stacking import stack
from dtl.numerics.arrays import BoolArray, FloatArray, one_hot
from dtl.numerics.ridge import Ridge
from dtl.tasks.estimate import once_a_group


class Update(NamedTuple):
    """The estimates. A row's residual is its kernel with the labelled rows, times a dual."""

    weights: FloatArray  # of each hypothesis
    offset: FloatArray  # (targets,)
    dual: FloatArray  # (rows with a true label, targets), for the residual's kernel
    local_dual: FloatArray  # the same, for the kernel of the selected rows
    noise: float  # the variance of each target about the scores
    amplitude: float  # the factor of the residual's kernel


@dataclass(frozen=True)
class Regression:
    """The known rows, with all that is needed to learn from them."""

    known: Evidence
    mean: FloatArray  # of the sources' targets, which is taken off all scores
    scores: FloatArray  # (hypotheses, known rows, targets), each held out
    probabilities: FloatArray  # the hypotheses' priors; 0 for those without a source
    retentions: FloatArray  # of each: the share of its skill that it is expected to keep
    reach: float  # the share of the target for which the rows with a lent label stand
    noise: float  # the variance of each target about the source's held-out predictions
    variance: float  # of each target
    kernel: FloatArray | None  # of the residual, (known rows, those of them with a true label)
    local_kernel: FloatArray | None  # the same, for the selected rows
    neighbourhoods: FloatArray  # for each labelled row, the share of the target that it affects
    gives_chances: bool = False  # the scores are classes' probabilities that hold in the target

    @property
    def truth(self) -> FloatArray:
        return self.known.truth - self.mean

    @property
    def labelled(self) -> BoolArray:
        """A mask of the known rows whose label is the target's own, and not lent by a pair."""
        return ~np.isin(self.known.origins, [Origin.PAIR, Origin.CORPUS])

    def _by_lent_labels(self, rows: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return the hypotheses' weights and the offset, fitted to these rows' lent labels.

        The fit counts by `reach`, the share of the target that such rows represent. The prior
        probabilities make up the rest.
        """
        prior, known, offset = self.probabilities, self.known, np.zeros(self.truth.shape[1])
        if not (rows.any() and (own := prior > 0).any()):
            return without_slight(prior), offset
        counts = once_a_group(known.groups[rows], known.weights[rows])
        found = stack(prior[own], self.scores[own][:, rows], self.truth[rows], self.mean, counts)
        weights = (1 - self.reach) * prior
        weights[own] += self.reach * found.weights
        return without_slight(weights), self.reach * found.offset

    def _row_noises(self, rows: BoolArray, weights: FloatArray, noise: float) -> FloatArray:
        """Return the noise variance of each of the marked rows.

        A row between two classes may well belong to either. So where the scores are probabilities,
        its noise is at least their mean squared distance to the nearest class.
        """
        if not (self.gives_chances and weights.any()):
            return np.full(rows.sum(), noise)
        scores = (self.mean + np.tensordot(weights, self.scores[:, rows], 1)).clip(0, 1)
        nearest = one_hot(scores.argmax(axis=1), len(self.mean))
        return np.square(scores - nearest).mean(axis=1).clip(noise)

    def update(self, used: BoolArray) -> Update:
        """Return the posterior, given the `used` ones among the known rows."""
        labelled, selected = self.labelled, self.known.origins == Origin.SELECTED
        weights, offset = self._by_lent_labels(used & ~labelled)
        chances = weights / (weights.sum() or 1)
        lost = 1 - float(chances @ self.retentions)
        # The source's noise may be nearly all the variance, but a lost link says little of that.
        noise = min(self.noise, (1 - lost / 2) * self.variance)
        amplitude = (LEAST_AMPLITUDE + lost) * self.variance
        dual, local_dual = np.zeros((2, labelled.sum(), self.truth.shape[1]))
        if (rows := used & labelled & ~selected).any():
            noises = self._row_noises(rows, weights, noise)
            own, counts = rows[labelled], once_a_group(self.known.groups[rows], noise / noises)
            kernel = None if self.kernel is None else self.kernel[np.ix_(rows, own)]
            # However little the links lose, the target's own learners may be better.
            variances = leeway(chances) * amplitude / self.variance
            sourceless = self.probabilities == 0
            variances[sourceless] = 1 / max(sourceless.sum(), 1)
            prior = Prior(weights, variances, noise, amplitude)
            found = condition(
                prior, self.scores[:, rows], self.truth[rows] - offset, counts, kernel
            )
            weights, offset, dual[own] = found.weights, offset + found.offset, found.dual
            noise, amplitude = found.noise, found.amplitude
        update = Update(weights, offset, dual, local_dual, noise, amplitude)
        if (rows := used & selected).any() and self.local_kernel is not None:
            own, among = rows[labelled], self.local_kernel[np.ix_(rows, rows[labelled])]
            # People hand back only wrong rows, so a selected row's neighbours were probably right.
            # It counts for less with more of them, and when more of the errors were handed back.
            error_rate = min((noise + amplitude) * len(self.mean), 1)  # about the Brier score
            unreported = np.diag(rows.sum() * self.neighbourhoods[own] / error_rate)
            ridge = Ridge(among + unreported, noise / (LEAST_AMPLITUDE * self.variance))
            local_dual[own] = ridge.solve((self.truth - self.fitted(update))[rows])
        return update

    def fitted(self, update: Update) -> FloatArray:
        """Return the known rows' scores, less the mean."""
        scores = np.tensordot(update.weights, self.scores, 1) + update.offset
        for kernel, dual in ((self.kernel, update.dual), (self.local_kernel, update.local_dual)):
            if kernel is not None:
                scores += kernel @ dual
        return scores

    def only(self, kept: BoolArray) -> "Regression":
        """Return the regression on some of the hypotheses only."""
        prior = self.probabilities[kept] / (self.probabilities[kept].sum() or 1)
        scores, retentions = self.scores[kept], self.retentions[kept]
        return replace(self, scores=scores, probabilities=prior, retentions=retentions)

    def held_out(self) -> FloatArray:
        """Return the known rows' scores, each by a posterior that has not seen the row's group."""
        return self.mean + self.known.in_turns(lambda _, own: self.fitted(self.update(~own))[own])
