import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from dtl.tasks.classes import calibration


def sure_rows(rng, n_rows, n_classes, sharpness):
    """Return logits, and shares that some bias gives them."""
    logits = sharpness * rng.normal(size=(n_rows, n_classes))
    return logits, softmax(logits + sharpness * rng.normal(size=n_classes) / 2, axis=1).mean(axis=0)


@given(seed=st.integers(0, 999), classes=st.integers(1, 40), sharpness=st.floats(0, 12))
def test_the_bias_gives_the_shares(seed, classes, sharpness):
    logits, shares = sure_rows(np.random.default_rng(seed), 200, classes, sharpness)
    bias = calibration.matching_bias(logits, shares)
    np.testing.assert_allclose(softmax(logits + bias, axis=1).mean(axis=0), shares, 1e-3, 1e-11)


def test_many_sure_classes_get_their_shares():
    """Scaling each class by its shortfall is further out than this after 300 rounds."""
    logits, shares = sure_rows(np.random.default_rng(0), 1000, 300, 10)
    bias = calibration.matching_bias(logits, shares)
    np.testing.assert_allclose(softmax(logits + bias, axis=1).mean(axis=0), shares, 2e-3, 1e-11)


@pytest.mark.parametrize("gap", [30, 1e4])
def test_a_class_that_no_row_suggests_gets_its_share(gap):
    logits = np.c_[np.random.default_rng(1).normal(size=(50, 2)), np.full(50, -gap)]
    bias = calibration.matching_bias(logits, np.array([0.5, 0.0, 0.5]))
    floored = np.maximum(logits - logits.max(axis=1, keepdims=True), -calibration.FARTHEST)
    np.testing.assert_allclose(softmax(floored + bias, axis=1).mean(axis=0), [0.5, 0, 0.5], 0, 1e-4)
