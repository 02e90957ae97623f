"""Lower-triangular factors, by SciPy's LAPACK and BLAS, but free of the GIL.

SciPy's own wrappers hold it, and so threads would take turns at the costliest part of a fit.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
import scipy
from numba.extending import get_cython_function_address

from dtl.numerics.arrays import FloatArray, IntArray

_PREFIXES = {"float32": "s", "float64": "d"}


@cache
def _integer() -> type:
    """Return the type of LAPACK's integers, which depends on how SciPy was built."""
    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return np.int64 if blas.get("cython blas ilp64") else np.int32


@cache
def _routine(library: str, name: str, n_arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def _call(library: str, name: str, dtype: np.dtype, *arguments: bytes | int | np.ndarray) -> None:
    """Fortran takes each argument by its address, and matrices column by column."""
    held = [
        np.array(each, _integer() if isinstance(each, int) else None, copy=None)
        for each in arguments
    ]
    assert all(each.flags.f_contiguous for each in held)
    _routine(library, _PREFIXES[dtype.name] + name, len(held))(*(each.ctypes.data for each in held))


def cholesky(A: FloatArray, shift: float) -> FloatArray:
    """Return L, such that L L' is the symmetric A plus `shift` times I, in the precision of A."""
    root = np.asfortranarray(np.triu(A).T)
    failed: IntArray = np.zeros(1, _integer())
    root[np.diag_indices(n := len(A))] += shift
    _call("lapack", "potrf", root.dtype, b"L", n, root, max(n, 1), failed)
    if failed or not np.isfinite(root.diagonal()).all():
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return root


def inverse(L: FloatArray) -> FloatArray:
    found, n = np.array(L, order="F"), len(L)
    _call("lapack", "trtri", L.dtype, b"L", b"N", n, found, max(n, 1), np.zeros(1, _integer()))
    return found


def _apply(name: str, L: FloatArray, B: FloatArray) -> FloatArray:
    found, one, (n, m) = np.array(B, L.dtype, order="F"), np.ones(1, L.dtype), B.shape
    if n != len(L):
        raise ValueError(f"A factor of {len(L)} rows cannot be applied to {n}.")
    matrices = np.asfortranarray(L), max(n, 1), found, max(n, 1)
    _call("blas", name, L.dtype, b"L", b"L", b"N", b"N", n, m, one, *matrices)
    return found


def times(L: FloatArray, B: FloatArray) -> FloatArray:
    """Return L B, in the precision of L."""
    return _apply("trmm", L, B)


def solved(L: FloatArray, B: FloatArray) -> FloatArray:
    """Return X, such that L X is B, in the precision of L."""
    return _apply("trsm", L, B)
