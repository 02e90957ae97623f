"""A number's interval widens where the errors do."""

import numpy as np
import pytest

import dtl
from dtl.tasks.number.widths import growth_of_errors

ENDS = np.array([-0.5, 1.5])


def _growth(seed, slope, n_rows):
    rng = np.random.default_rng(seed)
    predicted = rng.uniform(*ENDS, (n_rows, 1))
    return growth_of_errors(predicted, rng.normal(predicted, np.exp(slope * predicted)), ENDS)


@pytest.mark.parametrize("slope", [-1, 0.5, 2])
def test_the_growth_is_found(slope):
    assert _growth(0, slope, 5000) == pytest.approx(slope, abs=0.07)


def test_even_errors_are_seldom_taken_to_grow():
    assert np.mean([_growth(seed, 0, 100) != 0 for seed in range(300)]) < 0.1


def test_the_highest_prices_are_covered_as_the_others_are():
    covered = []
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(3000, 4))
        prices = np.exp(0.5 * X[:, 0] + 0.3 * X[:, 1] + rng.normal(0, 0.3, 3000))
        source, labels = dtl.Domain(X[:1000], prices[:1000]), [*prices[1000:1200], *[None] * 300]
        model = dtl.TransferRegressor().fit(X[1000:1500], labels, source=source)
        low, high = model.predict_interval(X[1500:]).T
        inside = (low <= prices[1500:]) & (prices[1500:] <= high)
        covered.append([inside[np.argsort(low + high)[-300:]].mean(), inside.mean()])
    highest, everyone = np.mean(covered, axis=0)
    assert highest > 0.87 and 0.88 < everyone < 0.98
