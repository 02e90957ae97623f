import numpy as np
import pytest

from dtl.numerics.ridge import Ridge


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "m", "order"), [(1, 1, "C"), (7, 0, "C"), (9, 4, "C"), (40, 70, "F")]
)
def test_factors_and_solutions_are_numpys(dtype, n, m, order):
    rng = np.random.default_rng(n)
    X, B = rng.normal(size=(n, n)), np.asarray(rng.normal(size=(n, m)), order=order)
    A = np.asarray(X @ X.T, dtype, order=order)
    given, expected = (A.copy(), B.copy()), np.linalg.cholesky(A + 2 * np.eye(n))
    ridge = Ridge(A, 2)
    for found, right in (
        (ridge.root, expected),
        (ridge.inverse_root(), np.linalg.inv(expected)),
        (ridge.whitened(B), np.linalg.solve(expected, B)),
    ):
        assert found.dtype == dtype
        np.testing.assert_allclose(found, right, atol=1000 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(A, given[0])
    np.testing.assert_array_equal(B, given[1])


@pytest.mark.parametrize("corner", [2.0, np.nan])
def test_a_matrix_that_is_not_positive_definite_is_refused(corner):
    with pytest.raises(np.linalg.LinAlgError):
        Ridge(np.array([[1, corner], [corner, 1]]), 0)
