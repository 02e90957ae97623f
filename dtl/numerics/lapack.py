"""LAPACK's routines on a triangle, called without Python's lock.

SciPy's wrappers hold that lock, so a job on threads would factor one matrix at a time while its
other cores wait. These call the same routines through `scipy.linalg.cython_lapack`.
"""

import ctypes
from functools import cache
from typing import Any, Literal

import numpy as np
from numba.extending import get_cython_function_address

from dtl.numerics.arrays import FloatArray

_PREFIXES = {"float32": "s", "float64": "d"}


@cache
def _routine(name: str, n_arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def on_lower_triangle(name: Literal["potrf", "trtri", "potri"], A: FloatArray) -> FloatArray:
    """Return the square matrix A, whose lower triangle the routine has overwritten.

    A must be in Fortran's order. `potrf` gives the Cholesky factor L, and from L, `trtri` gives its
    inverse and `potri` that of L L'. The upper triangle is neither read nor written.
    """
    assert A.flags.f_contiguous and A.flags.writeable and A.shape == (len(A), len(A))
    # LAPACK's integers have 32 or 64 bits, and a little-endian 64-bit one serves as either.
    size, stride, failure = map(ctypes.c_int64, (len(A), max(len(A), 1), 0))
    options = (b"L", b"N") if name == "trtri" else (b"L",)
    matrix = ctypes.byref(size), A.ctypes.data, ctypes.byref(stride)
    arguments = *options, *matrix, ctypes.byref(failure)
    _routine(_PREFIXES[A.dtype.name] + name, len(arguments))(*arguments)
    if failure.value or not np.isfinite(A.diagonal()).all():
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return A
