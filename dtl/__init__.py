"""Transfer learning between different feature spaces, as a Dask batch job.

What `__all__` lists is public. The submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dtl.errors import InputError
    from dtl.estimators.analogy import StructuralAnalogy
    from dtl.estimators.classifiers import KernelInduction, TransferClassifier
    from dtl.estimators.kernels import hsic_scores, nearest_neighbors, top_eigenpairs
    from dtl.estimators.predictor import load_model
    from dtl.estimators.regressor import TransferRegressor
    from dtl.estimators.supervision import Domain
    from dtl.estimators.vector_map import VectorMap
    from dtl.job.run import run_job
    from dtl.sorting.match import match_features

    __version__: str

__all__ = [
    "Domain",
    "InputError",
    "KernelInduction",
    "StructuralAnalogy",
    "TransferClassifier",
    "TransferRegressor",
    "VectorMap",
    "hsic_scores",
    "load_model",
    "match_features",
    "nearest_neighbors",
    "run_job",
    "top_eigenpairs",
]

# Each is imported when first used, so that `dtl --help` loads nothing heavy.
_HOMES = {
    "Domain": "estimators.supervision",
    "InputError": "errors",
    "KernelInduction": "estimators.classifiers",
    "StructuralAnalogy": "estimators.analogy",
    "TransferClassifier": "estimators.classifiers",
    "TransferRegressor": "estimators.regressor",
    "VectorMap": "estimators.vector_map",
    "hsic_scores": "estimators.kernels",
    "load_model": "estimators.predictor",
    "match_features": "sorting.match",
    "nearest_neighbors": "estimators.kernels",
    "run_job": "job.run",
    "top_eigenpairs": "estimators.kernels",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("dtl.versions").own_version()
    if name not in _HOMES:
        raise AttributeError(f"module 'dtl' has no attribute {name!r}")
    return getattr(import_module(f"dtl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
