"""Numbers to coordinates and colours. The templates write all of the markup."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Ten hues that stay apart on white; further classes step round the colour wheel.
PALETTE = (
    *("#2f6fdb", "#e8832a", "#1f9d6b", "#d6455d", "#8a5cd6"),
    *("#9a6a45", "#e06fc0", "#17a8c4", "#a3a818", "#56657a"),
)
GOLDEN_ANGLE = 137.508


def class_colour(position: int) -> str:
    if position < 0:
        return "#9aa4b2"
    if position < len(PALETTE):
        return PALETTE[position]
    return f"hsl({position * GOLDEN_ANGLE % 360:.0f} 60% {38 + 10 * (position % 3)}%)"


def _round_step(span: float) -> float:
    """Return 1, 2 or 5 times a power of ten, which cuts `span` into at most five steps."""
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(power * each for each in (1, 2, 5, 10) if span / (power * each) <= 5 + 1e-9)


class Axis(NamedTuple):
    """Maps the values from its first tick to its last onto pixels."""

    ticks: Sequence[float]
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(self.start + (scale(value) - low) / (high - low) * (self.end - self.start), 1)


def linear_axis(values: Sequence[float], start: float, end: float, whole: bool = False) -> Axis:
    """Return an axis over all the values, with round ticks: `whole` numbers if asked."""
    low, high = min(values), max(values)
    high = high if high > low else low + 1
    step = max(_round_step(high - low), int(whole))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis([round(i * step, 12) for i in range(first, last + 1)], start, end)


def doubling_axis(values: Sequence[int], start: float, end: float) -> Axis:
    first, last = math.floor(math.log2(min(values))), math.ceil(math.log2(max(values)))
    return Axis([2**i for i in range(first, max(last, first + 1) + 1)], start, end, True)


def polyline(x: Axis, y: Axis, xs: Sequence[float], ys: Sequence[float]) -> str:
    return " ".join(f"{x(a)},{y(b)}" for a, b in zip(xs, ys, strict=True))


def binned(values: Sequence[float], x: Axis, n_bins: int) -> list[int]:
    """Return the number of values in each of `n_bins` equal bins that span the axis."""
    return np.histogram(values, n_bins, (x.ticks[0], x.ticks[-1]))[0].tolist()


def shades(kernel: Sequence[Sequence[float]]) -> list[tuple[int, int, float]]:
    """Return (row, column, strength from -1 to 1) for each nonzero cell of a kernel's heat map.

    The diagonal is left out, because it carries no information.
    """
    K = np.array(kernel, float)
    np.fill_diagonal(K, 0)
    strengths = (K / (np.quantile(np.abs(K), 0.98) or np.abs(K).max() or 1)).clip(-1, 1).round(2)
    return [(i, j, float(value)) for (i, j), value in np.ndenumerate(strengths) if value]


def largest(counts: Sequence[int], most: int) -> list[int]:
    """Return the positions of the largest counts, largest first."""
    return sorted(range(len(counts)), key=lambda position: -counts[position])[:most]
