"""Small tables and texts that share something."""

import numpy as np
import pandas as pd

from dtl.bridges.catalogue import METHODS

NAMES = ["age", "weight", "height", "pulse", "sugar", "salt", "sleep", "steps"]


def patients(seed, sick=0.5, world=0, rows=300):
    """Each `world` has correlations of its own."""
    fixed, rng = np.random.default_rng([world, 7]), np.random.default_rng(seed)
    y, factors = (rng.random(rows) < sick).astype(int), fixed.normal(size=(3, len(NAMES)))
    hidden = rng.normal(size=(rows, 3))
    X = (
        np.outer(y, fixed.choice([-1.2, 1.2], len(NAMES)))
        + hidden @ factors
        + rng.normal(size=(rows, len(NAMES)))
    )
    ward = np.where(hidden[:, 0] + rng.normal(size=rows) > 0.7, "east", "west")
    return pd.DataFrame(X, columns=NAMES).assign(ward=ward), y


def vocabulary(letters, size=150):
    rng = np.random.default_rng(len(letters))
    return np.array(["".join(rng.choice(list(letters), 6)) for _ in range(size)])


OURS, FOREIGN = vocabulary("abcdefghijklm"), vocabulary("nopqrstuvwxy")
TOPICS = 0.45 * np.random.default_rng(0).dirichlet(np.full(len(OURS), 0.2), 3) + 0.55 / len(OURS)


def texts(seed, words, rows=240, shares=None, length=20):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=shares)
    return np.array([" ".join(rng.choice(words, length, p=TOPICS[c])) for c in y], object), y


def related(share):
    """Return a language that has this share of our words."""
    return np.where(np.random.default_rng(1).random(len(OURS)) < share, OURS, FOREIGN)


def accuracy(model, truth):
    return np.mean(model.transduction_ == truth)


def bridge(model, name):
    return next(each for each in model.evidence_["bridges"] if each["name"] == name)


def only_first_round(monkeypatch):
    """Leave out the slow bridges, which run where no other has passed."""
    monkeypatch.setitem(METHODS, "auto", METHODS["auto"][:1])
