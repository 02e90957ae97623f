"""A warning for scikit-learn pipelines, which transform the target's rows but not the source's."""

import warnings
from collections.abc import Sequence

import numpy as np

from dtl.errors import InputWarning
from dtl.spaces.codebook import RowBlock

COLUMNS = 8  # only the first few columns are tested, since a transformer changes them all
ROUNDING = 1e-5  # single precision's error; chance gives means and correlations of 1 / sqrt(rows)


def _look_transformed(blocks: Sequence[RowBlock]) -> bool:
    """Return whether the columns are exactly centred or orthogonal, as after scaling or PCA."""
    if not isinstance(blocks[0].get("numbers"), np.ndarray):
        return False
    X = np.vstack([block["numbers"][:, :COLUMNS] for block in blocks], dtype=np.float64)
    if not (X < 0).any():  # indicators are orthogonal too
        return False
    X = np.c_[np.ones(len(X)), X]
    X /= np.linalg.norm(X, axis=0).clip(np.finfo(float).tiny)
    cosines = np.abs(np.triu(X.T @ X, 1))
    return bool(cosines[0].max() < ROUNDING or (len(cosines) > 2 and cosines[1:].max() < ROUNDING))


def warn_if_transformed_alone(
    target: Sequence[RowBlock], sources: Sequence[Sequence[RowBlock]]
) -> None:
    if _look_transformed(target) and not any(map(_look_transformed, sources)):
        warnings.warn(
            "The columns of X are exactly centred or uncorrelated, as after StandardScaler or PCA, "
            "and the source's are not. A Pipeline transforms X alone, and never the source, so "
            "the two may no longer have the same columns. Leave such steps out, or transform both "
            "tables with one fitted transformer before `fit`.",
            InputWarning,
            stacklevel=4,
        )
