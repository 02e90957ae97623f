"""The versions that a run records, and that all of a cluster must share."""

import platform
from functools import cache
from importlib.metadata import version

DISTRIBUTION = "dask-transfer-learning"
PACKAGES = (
    *("dask", "distributed", "numba", "numpy", "pandas", "pyarrow"),
    *("scikit-learn", "scipy", "zarr"),
)


def own_version() -> str:
    return version(DISTRIBUTION)


@cache
def versions() -> dict[str, str]:
    own = {"dtl": own_version(), "python": platform.python_version()}
    return own | {name: version(name) for name in PACKAGES}
