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
DRIFT_MARGIN = 5.0  # a shift in mean score must exceed this times that under shuffled labels
LEAST_COVERED = 1 / 3  # the share of a table's words that a corpus in its language must have
TWINS = 0.1  # rows are near-copies within this share of the usual distance between rows

# Weights
SKILL_STEP = 0.1  # the gain in explained variance that multiplies a prior probability by e
COMPARED_ROWS = 500  # target rows that compare hypotheses; enough for a share to 2 points
PULL_ROWS = 3  # how many known rows the prior weights are worth
LEAST_AMPLITUDE = 0.05  # the residual's share of the labels' variance, given a perfect link
LEAST_WEIGHT = 0.04  # a candidate with a lower weight is dropped
HALF_LEARNT = 10.0  # with so many known rows per class, a learner should reach half its skill

# Self-training
SHARPNESS = 2.0
STRUCTURE_WEIGHT = 3.0  # of the other rows' predictions, relative to a row's first scores
BALANCE = 0.6  # how firmly the classes' shares are held
NEIGHBOURS = 15
CARRIED = 0.6  # the probability that the walk over those neighbours takes another step

# Calibration
KNEE = 0.15  # the score under which its logarithm is softened
PRIOR_ROWS = 20  # how many held-out rows per class the expected class shares are worth
SHARE_PULL = 0.02  # the known class shares count as so many more rows in EM
CALIBRATION_SPREAD = 0.5  # of a slope or a level, about what is expected without held-out rows
MATERIAL = 0.1  # the least share, as of rows that differ, that is worth a note

# The estimate and the verdict
LEAST_DOUBT = 0.12  # of chance's error: the deviation of an error that no target row has checked
SUREST = 1 / 3  # of the paired rows, whose answers are taken to be right
LEAST_SKILL = 0.25  # the share of a constant guess's errors that a fair result must avoid
