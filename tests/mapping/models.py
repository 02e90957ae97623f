"""Made-up embedding models, which show the same meanings each in its own way."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

import dtl


class Embedded(NamedTuple):
    """Two tables that share only their pairs, which come first in both."""

    source: np.ndarray
    target: np.ndarray
    n_pairs: int
    true: np.ndarray  # the source's rows, as the target's model embeds them

    @property
    def paired_with(self):
        return [*range(self.n_pairs), *[None] * (len(self.source) - self.n_pairs)]

    def fit(self):
        return dtl.VectorMap().fit(self.source, target=self.target, paired_with=self.paired_with)

    def found(self, mapped):
        """Return the share of the unpaired queries' 10 true neighbours that a search finds."""
        search, own = NearestNeighbors(n_neighbors=10, metric="cosine"), slice(self.n_pairs, None)
        true, found = (
            search.fit(index[own]).kneighbors(self.target[own])[1] for index in (self.true, mapped)
        )
        return np.mean([len({*a} & {*b}) / 10 for a, b in zip(true, found, strict=True)])

    def write(self, folder):
        """Write the source as a column of lists, and the target with a column for each number."""
        ours, theirs = ([f"{side}{i}" for i in range(len(self.source))] for side in "st")
        source = pd.DataFrame({"id": ours, "vector": list(self.source)})
        source.to_parquet(folder / "source.parquet", row_group_size=100)
        target = pd.DataFrame(self.target).add_prefix("e").assign(id=theirs)
        target.to_parquet(folder / "target.parquet")
        pairs = pd.DataFrame({"source_id": ours, "target_id": theirs})[: self.n_pairs]
        pairs.to_csv(folder / "pairs.csv", index=False)


def embedded(seed=0, rows=400, pairs=30, noise=0.05):
    rng = np.random.default_rng(seed)
    topics = rng.normal(size=(30, 24)) * np.geomspace(1, 0.4, 24)
    ours, theirs = rng.normal(topics[rng.integers(30, size=(2, rows))], 0.3)
    theirs[:pairs] = ours[:pairs]
    old, new = (np.linalg.qr(rng.normal(size=(width, 24)))[0].T for width in (32, 40))

    def by_new(meanings):
        return (3 * rng.normal(meanings @ new, noise) + 1).astype(np.float32)

    source, target, true = rng.normal(ours @ old, noise), by_new(theirs), by_new(ours)
    return Embedded(source.astype(np.float32), target, pairs, true)
