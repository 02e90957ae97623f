"""Principal axes against a full SVD, and a single-precision ridge against a double one."""

import numpy as np
import pytest
import scipy.sparse as sp

from dtl.numerics.components import leading_axes
from dtl.numerics.kernels import kernel_among
from dtl.numerics.ridge import for_speed, kernel_ridge


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_leading_axes_are_the_singular_vectors_in_any_unit(form, unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4)) * [9, 7, 5, 3] @ rng.normal(size=(4, 1100))
    X += rng.normal(size=X.shape)
    axes = leading_axes(form((unit * X).astype("f4")), 4, seed=0)
    cosines = np.linalg.svd(X, full_matrices=False)[2][:4] @ axes
    np.testing.assert_allclose(np.abs(cosines), np.eye(4), atol=1e-3)


def test_single_precision_keeps_the_held_out_scores_though_rows_repeat():
    rng, rows = np.random.default_rng(0), np.arange(900)
    X = rng.normal(size=(300, 3)).repeat(3, axis=0)
    kernel, Y = kernel_among(X), np.eye(3)[X.argmax(axis=1)]
    assert for_speed(kernel).dtype == np.float32
    exact, quick = (kernel_ridge(K, Y, 0.1, rows, rows // 3) for K in (kernel, for_speed(kernel)))
    np.testing.assert_allclose(quick.held_out, exact.held_out, atol=2e-3)
