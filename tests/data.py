"""Small seeded transfer tasks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import dtl


class Posed(Exception):
    """Carries the problem out of `fit`."""


class Posing(dtl.TransferClassifier):
    def _transfer(self, problem):
        raise Posed(problem)


def posed(X, y=None, parameters=None, **given):
    """Return what `fit` would hand to the recipe."""
    with pytest.raises(Posed) as caught:
        Posing(**parameters or {}).fit(X, y, **given)
    return caught.value.args[0]


@dataclass(frozen=True)
class Task:
    """The first `pairs` rows of both domains are paired, and the source's others are labelled."""

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    truth: np.ndarray
    pairs: int

    @property
    def given(self):
        """The keyword arguments of `fit`."""
        paired_with = np.full(len(self.truth), None)
        paired_with[: self.pairs] = range(self.pairs)
        return {"source": dtl.Domain(self.source, self.labels), "paired_with": paired_with}

    def fit(self, estimator=dtl.TransferClassifier, y=None, **parameters):
        return estimator(**parameters).fit(self.target, y, **self.given)

    def problem(self, y=None, sizes=None, **parameters):
        """What `fit` would hand to the recipe, with other `sizes` if they are given."""
        problem = posed(self.target, y, parameters, **self.given)
        (crossing,) = problem.crossings
        source, target = (
            replace(d, sizes=sizes or d.sizes) for d in (crossing.source, crossing.target)
        )
        return problem.with_crossings(source=source, target=target)

    def accuracy(self, model):
        return np.mean((model.transduction_ == self.truth)[self.pairs :])

    def with_shuffled_pairs(self, seed=0):
        order = np.arange(len(self.truth))
        np.random.default_rng(seed).shuffle(order[: self.pairs])
        return replace(self, target=self.target[order], truth=self.truth[order])

    def with_target_rows(self, rows):
        """Keep the pairs, and these other rows."""
        rows = np.r_[: self.pairs, rows]
        return replace(self, target=self.target[rows], truth=self.truth[rows])

    def with_repeated_pairs(self, copies=3, noise=0.02):
        """Each pair comes several times, as near-copies on the target's side."""
        theirs, own = (
            np.r_[np.arange(self.pairs).repeat(copies), self.pairs : len(X)]
            for X in (self.source, self.target)
        )
        target = np.random.default_rng(0).normal(self.target[own], noise)
        pairs = copies * self.pairs
        return Task(self.source[theirs], self.labels[theirs], target, self.truth[own], pairs)

    def write(self, folder):
        """Return the paths of the three tables, by the names of their flags."""
        source, target = (
            pd.DataFrame({"text": X}) if X.ndim == 1 else pd.DataFrame(X).add_prefix("x")
            for X in (self.source, self.target)
        )
        tables = {
            "source": source.assign(label=self.labels),
            "target": target,
            "pairs": pd.DataFrame({"source_id": range(self.pairs), "target_id": range(self.pairs)}),
        }
        for name, table in tables.items():
            table.to_parquet(folder / f"{name}.parquet")
        return {name: str(folder / f"{name}.parquet") for name in tables}


def _task(rng, views, rows, pairs, shares):
    classes = rng.choice(len(shares), (2, rows), p=shares)
    classes[1, :pairs] = classes[0, :pairs]
    labels, truth = np.array(list("abcdefgh"), object)[classes]
    labels[:pairs] = None
    return Task(views[0](classes[0]), labels, views[1](classes[1]), truth, pairs)


def blobs(seed=0, rows=240, pairs=60, gap=4.0, shares=(1 / 3,) * 3):
    """Classes are Gaussians whose centres are `gap` apart, in 7 and in 10 dimensions."""
    rng = np.random.default_rng(seed)

    def view(width):
        axes = np.linalg.qr(rng.normal(size=(width, width)))[0]
        return lambda y: gap / np.sqrt(2) * axes[y] + rng.normal(size=(len(y), width))

    return _task(rng, (view(7), view(10)), rows, pairs, shares)


def documents(letters="nopqrstuvwxyz", space=" ", seed=0, rows=200, pairs=60):
    """Topics in two made-up languages; the target's words are spelt with `letters`."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(120, 0.2), 3) * 0.6 + 0.4 / 120

    def view(alphabet, separator):
        words = ["".join(rng.choice(list(alphabet), 4)) for _ in range(120)]
        return lambda y: np.array(
            [separator.join(rng.choice(words, 25, p=topics[c])) for c in y], object
        )

    return _task(rng, (view("abcdefghijklm", " "), view(letters, space)), rows, pairs, (1 / 3,) * 3)
