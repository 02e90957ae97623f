"""A bridge in one module: the target has the source's columns, in reverse and negated."""

import numpy as np

from dtl.bridges.link import Link, Test, View
from dtl.learners import catalogue
from dtl.learners.source_fit import TrainingSet
from dtl.spaces.space import Space


def by_mirror(crossing):
    source, target = crossing.source.codebook, crossing.target.codebook
    columns, ones = np.arange(source.n_features), np.ones(source.n_features)
    gaps = (source.mean + target.mean[::-1]) / source.deviation
    plain = Space("plain", columns, ones, 0 * ones)
    training = TrainingSet(crossing.source, crossing.possible_labels, plain, [catalogue.LINEAR])
    view = View(training, Space("mirrored", columns[::-1].copy(), -ones, 0 * ones))
    test = Test.of(0.001 if np.abs(gaps).max() < 0.5 else 1.0)
    return [Link(bridge="mirror", crossing=crossing, test=test, view=view)]
