"""The fitted map, and its stored record. docs/formats.md describes the format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dtl.errors import InputError, StoreError
from dtl.numerics.arrays import BoolArray, FloatArray, squared_norms
from dtl.store.archive import may_replace, read_archive, write_archive

FORMAT, MAP_FORMAT = "dtl-map", 1


def hold_a_vector(X: FloatArray) -> BoolArray:
    """Return which rows have no empty cell and are not all zeros, (rows,)."""
    return squared_norms(X) > 0


@dataclass(frozen=True)
class LinearMap:
    """A row x becomes (x - source_mean) @ weights + target_mean."""

    source_mean: FloatArray
    weights: FloatArray  # (the source's width, the target's)
    target_mean: FloatArray
    # If given, the product is rescaled to `stretch` times the length of x - source_mean. Without
    # that, a regression shrinks uncertain rows towards the mean, where they are near every query.
    stretch: float | None

    def __call__(self, X: FloatArray) -> FloatArray:
        """Return the mapped rows in single precision, (rows, the target's width).

        A row of zeros stays zero, and an empty row stays empty.
        """
        centred = (X - self.source_mean).astype(np.float32, copy=False)
        mapped = centred @ self.weights
        if self.stretch is not None:
            ratios = squared_norms(centred) / squared_norms(mapped).clip(1e-30)
            mapped *= (self.stretch * np.sqrt(ratios))[:, None]
        mapped += self.target_mean
        mapped[~X.any(axis=1)] = 0
        return mapped


class StoredMap(NamedTuple):
    linear: LinearMap
    source_columns: list[str]
    target_columns: list[str]
    reading: Mapping[str, Any]  # the settings that say how the source's table is read
    verdict: str
    evidence: dict[str, Any]

    def save(self, url: str) -> None:
        """Replace any map at `url` in one step, and refuse to replace anything else."""
        if not may_replace(url, FORMAT):
            raise InputError(f"{url} exists, and is not a map. Give a new name, such as map.zarr.")
        own = {"linear": vars(self.linear), "evidence": json.dumps(self.evidence)}
        write_archive(url, [self._asdict() | own], format=FORMAT, format_version=MAP_FORMAT)


def open_map(url: str) -> StoredMap:
    try:
        attributes, (record,) = read_archive(url)
    except (StoreError, ValueError) as error:
        raise InputError(f"{url} is damaged. Give a whole map, or make it again.") from error
    if (version := attributes["format_version"]) > MAP_FORMAT:
        raise InputError(
            f"{url} has format version {version}, and this dtl reads up to version {MAP_FORMAT}. "
            "Upgrade dtl."
        )
    own: Any = {"linear": LinearMap(**record["linear"]), "evidence": json.loads(record["evidence"])}
    return StoredMap(**{**record, **own})
