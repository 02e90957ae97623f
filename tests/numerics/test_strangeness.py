"""How far rows lie from the known ones."""

import numpy as np

from dtl.numerics.strangeness import beside_known


def test_a_tight_class_that_no_known_row_has_is_strange_even_among_loose_ones():
    rng = np.random.default_rng(0)
    loose, known = rng.normal(size=(2, 500, 10))
    tight = rng.normal(0.5, 0.2, size=(60, 10))
    levels = beside_known(np.vstack([tight, loose]), known)
    assert np.median(levels[:60]) > 3 > np.quantile(levels[60:], 0.95)
