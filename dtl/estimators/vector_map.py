"""The vector map as a scikit-learn transformer."""

from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dtl.errors import InputError
from dtl.estimators.supervision import paired_rows, seed_of
from dtl.execution.workspace import Workspace
from dtl.inputs.memory import HeldTable, as_pandas, held_table
from dtl.mapping.fitting import fit_map
from dtl.mapping.linear_map import StoredMap
from dtl.mapping.vectors import dense_vectors
from dtl.numerics.arrays import dense
from dtl.settings.paths import absolute
from dtl.spaces.rows import Schema


class VectorMap(TransformerMixin, BaseEstimator):
    """Maps one embedding model's vectors to another's, from few pairs or none.

    Parameters
    ----------
    random_state : the seed.

    Attributes
    ----------
    verdict_ : "reliable", "unchecked" or "unreliable".
    evidence_ : the figures behind the verdict, as in summary.json.
    next_rows_ : the positions of up to 256 rows that are most worth embedding in both models.
    """

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    @classmethod
    def _of(cls, stored: StoredMap) -> "VectorMap":
        return cls()._holding(stored, by_name=True)

    def _holding(self, stored: StoredMap, by_name: bool) -> Self:
        self._stored, self._by_name = stored, by_name
        self.verdict_, self.evidence_ = stored.verdict, stored.evidence
        self.n_features_in_ = len(stored.source_columns)
        return self

    def fit(self, X: Any, y: None = None, *, target: Any, paired_with: Any = None) -> Self:
        """Find the map from rows like `X` to rows like `target`. No labels are needed.

        `paired_with` has one entry for each row of `X`: the position of the target row that shows
        the same thing, or None.
        """
        tables = held_table(X, "X").computed(), held_table(target, "target").computed()
        ours = dense_vectors(tables[0].schema, tables[0].columns, "X")
        theirs = dense_vectors(tables[1].schema, tables[1].columns, "target")
        found = paired_rows(paired_with, len(theirs), len(ours), sides=("target", "source"))
        pairs = np.c_[found[1], found[0]] if found else np.zeros((0, 2), np.int64)
        seed = seed_of(self.random_state)
        linear, verdict, evidence, worth_pairing = fit_map(Workspace(), ours, theirs, pairs, seed)
        self.next_rows_, names = worth_pairing.rows, [list(t.schema.numbers) for t in tables]
        stored = StoredMap(linear, names[0], names[1], {}, verdict, evidence)
        return self._holding(stored, by_name=tables[0].named)

    def _table(self, X: Any) -> HeldTable:
        X, schema = as_pandas(X), Schema(tuple(self._stored.source_columns))
        if not hasattr(X, "columns") and np.shape(X)[1:] not in ((), (len(schema.numbers),)):
            raise InputError(
                f"X has {np.shape(X)[1]} features, but VectorMap is expecting "
                f"{len(schema.numbers)} features as input. It maps the source's rows."
            )
        return held_table(X, "X", schema, self._by_name)

    def transform(self, X: Any) -> Any:
        """Return the rows in the target's space, in single precision; lazily for a Dask array."""
        check_is_fitted(self)
        table, linear = self._table(X), self._stored.linear
        if (lazy := table.lazy_numbers) is None:
            return linear(dense(table.columns["numbers"]))
        chunks = lazy.chunks[0], len(linear.target_mean)
        return lazy.map_blocks(linear, chunks=chunks, meta=np.empty((0, 0), np.float32))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the target's columns."""
        check_is_fitted(self)
        return np.array(self._stored.target_columns, object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a map.zarr, which `dtl.load_model` and `dtl predict` open."""
        check_is_fitted(self)
        self._stored.save(absolute(str(path)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, ["float32"]
        return tags
