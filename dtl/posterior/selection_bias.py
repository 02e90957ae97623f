"""Whether a set of labelled rows was selected for its labels, which nobody marks in a file.

People hand back the rows that a model got wrong, or only the hits of one class. Taken for a random
sample, the first would turn the model over, and the second would give every row that class.
"""

import numpy as np
from scipy.special import betainc, betaln, xlog1py, xlogy

from dtl.constants import SIGNIFICANCE
from dtl.numerics.arrays import FloatArray
from dtl.tasks.classes.decision import decided

# Of ten corrections, about one agrees with these predictions all the same, as they were made
# against a model that differed a little. And at least one link in ten is of no use.
ONE_IN = 10
DECISIVE = 3  # the Bayes factor from which Kass and Raftery (1995) call evidence positive


def are_corrections(
    predicted: FloatArray,
    truth: FloatArray,
    others: FloatArray,
    retention: float,
    costs: FloatArray,
) -> bool:
    """Return whether so few rows are predicted right that they were probably chosen for that.

    `predicted` and `truth` have shape (rows, classes), and `others` has the probabilities of rows
    without a label. In a random sample, the accuracy may be anything from chance's to 1. It is
    just that of chance if the links are of no use, which is likelier the lower their `retention`.
    The predicted labels follow any `costs`, as those that the user saw did.
    """
    n_rows, n_right = len(truth), int((decided(predicted, costs) == truth.argmax(axis=1)).sum())
    if n_right > 2 * n_rows / ONE_IN:  # however far below chance, this is too many for corrections
        return False
    answers = np.bincount(decided(others, costs), minlength=truth.shape[1]) / len(others)
    # The rows may have the target's class shares, or have been drawn so many a class.
    shares = (others.mean(axis=0) + truth.mean(axis=0)) / 2
    chance = min(answers @ shares, 1 - 1 / ONE_IN)
    # The likelihoods of this sequence of right and wrong rows. scipy.stats is slow to import.
    n_wrong, useless = n_rows - n_right, max(1 - retention, 1 / ONE_IN)
    at_chance = np.exp(xlogy(n_right, chance) + xlog1py(n_wrong, -chance))
    above = np.exp(betaln(n_right + 1, n_wrong + 1)) * betainc(n_wrong + 1, n_right + 1, 1 - chance)
    if_random = useless * at_chance + (1 - useless) * above / (1 - chance)
    if_corrections = np.exp(betaln(n_right + 1, n_wrong + ONE_IN - 1) - betaln(1, ONE_IN - 1))
    return bool(if_corrections > DECISIVE * if_random)


def lack_classes(predicted: FloatArray, truth: FloatArray, others: FloatArray) -> bool:
    """Return whether the rows were selected from only some of the classes.

    Two things must hold. Chance cannot explain the missing classes, and the rows get a higher
    probability for the classes present than the `others` do. The first alone might only mean that
    the target lacks those classes too.
    """
    present = truth.any(axis=0)
    ours, theirs = predicted @ present, others @ present
    lean = ours.mean() - theirs.mean() > theirs.std() / np.sqrt(len(truth))
    return bool(theirs.mean() ** len(truth) <= SIGNIFICANCE and lean)
