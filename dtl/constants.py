"""The statistical constants from bridges to verdict. docs/constants.md explains each."""

from statistics import NormalDist

# Tests and intervals
SIGNIFICANCE = 0.01  # the level of every test
COVERAGE = 0.95  # of every estimate's interval
ROW_COVERAGE = 0.9  # of a number's interval, and of the guarantee of a precision
STRICT = NormalDist().inv_cdf(1 - SIGNIFICANCE)  # that level, in standard errors
Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)  # that coverage, likewise

# Links
WITHIN_NOISE = 1.5  # times the discrepancy between two samples of one table
DRIFT_MARGIN = 5.0  # times the drift under shuffled labels, before a moved score is believed
LEAST_COVERED = 1 / 3  # of a table's words, that a corpus in its language has
TWINS = 0.1  # of the usual distance between rows

# Weights
SKILL_STEP = 0.1  # of explained variance, which multiplies a candidate's prior weight by e
COMPARED_ROWS = 500  # of the target, on which hypotheses are compared: a share to 2 points
PULL_ROWS = 3  # how many known rows the prior weights are worth
LEAST_AMPLITUDE = 0.05  # of the labels' variance: the residual's, beside a link that loses nothing
LEAST_WEIGHT = 0.04  # under which a candidate is dropped
HALF_LEARNT = 10.0  # known rows a class, at which a learner is expected to reach half its skill

# Self-training
SHARPNESS = 2.0
STRUCTURE_WEIGHT = 3.0  # beside the first scores
BALANCE = 0.6  # how firmly the classes' shares are held
NEIGHBOURS = 15
CARRIED = 0.6  # of the walk over those neighbours

# Calibration
KNEE = 0.15  # the score under which its logarithm is softened
PRIOR_ROWS = 20  # a class: how many held-out rows the expected class shares are worth
SHARE_PULL = 0.02  # the known class shares count as so many more rows in EM
CALIBRATION_SPREAD = 0.5  # of a slope or a level, about what is expected without held-out rows
MATERIAL = 0.1  # of the rows must differ, for a note to be made of it

# The estimate and the verdict
LEAST_DOUBT = 0.12  # of chance's error: the deviation of an error that no target row has checked
SUREST = 1 / 3  # of the paired rows, whose answers are taken to be right
LEAST_SKILL = 0.25  # of a constant guess's errors, that a fair result avoids
