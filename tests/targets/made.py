"""Small seeded transfers of a number and of tags."""

import numpy as np

from tests.data import Task

TAGS = np.array(["=sum", "red", "round", "sweet"], object)


def _task(rng, causes, truth, pairs, noise):
    causes[1, :pairs], truth[1, :pairs] = causes[0, :pairs], truth[0, :pairs]
    maps = (np.linalg.qr(rng.normal(size=(w, causes.shape[2])))[0].T for w in (6, 9))
    source, target = (rng.normal(own @ to, noise) for own, to in zip(causes, maps, strict=True))
    labels = truth[0].astype(object)
    labels[:pairs] = None
    return Task(source, labels, target, truth[1], pairs)


def measured(seed=0, rows=200, pairs=60, noise=0.2):
    """The number is the first of three causes, with a mean of 500 and a deviation of 20."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(2, rows, 3))
    return _task(rng, causes, 500 + 20 * causes[..., 0], pairs, noise)


def spectra(seed=0, rows=120, pairs=30):
    """The number's cause is a hundred times fainter than the others."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(2, rows, 4))
    return _task(rng, causes * [0.01, 1, 1, 1], causes[..., 0].copy(), pairs, 0.001)


def tagged(seed=0, rows=240, pairs=80, noise=0.25):
    rng = np.random.default_rng(seed)
    has = rng.random((2, rows, len(TAGS))) < [0.4, 0.3, 0.3, 0.15]
    truth = np.empty((2, rows), object)
    for side, row in np.ndindex(truth.shape):
        truth[side, row] = TAGS[has[side, row]].tolist()
    return _task(rng, has.astype(float), truth, pairs, noise)


def as_matrix(lists):
    return np.array([[np.nan] * len(TAGS) if row is None else np.isin(TAGS, row) for row in lists])
