"""A bridge in one module: the target has the source's columns, in reverse and negated."""

import numpy as np

from dtl.bridges.carried import CarriedLink
from dtl.bridges.link import Test
from dtl.learners import catalogue
from dtl.learners.lesson import Lesson
from dtl.spaces.space import Space


def by_mirror(crossing):
    source, target = crossing.source.codebook, crossing.target.codebook
    columns, ones = np.arange(source.n_features), np.ones(source.n_features)
    gaps = (source.mean + target.mean[::-1]) / source.deviation
    link = CarriedLink(
        bridge="mirror",
        crossing=crossing,
        test=Test.of(0.001 if np.abs(gaps).max() < 0.5 else 1.0),
        lesson=Lesson(
            crossing.source,
            crossing.possible_labels,
            Space("plain", columns, ones, 0 * ones),
            [catalogue.LINEAR],
        ),
        view=Space("mirrored", columns[::-1].copy(), -ones, 0 * ones),
    )
    return [link]
