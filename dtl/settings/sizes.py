"""The numbers of rows at which a method gives way to a cheaper one. Tests pass smaller ones."""

from typing import NamedTuple


class Sizes(NamedTuple):
    exact: int = 2500  # up to this many rows, evidence is cross-validated and regressions are exact
    checked: int = 2000  # with more evidence, a fifth is held out, but at most this many rows
    fitted: int = 20_000  # the most rows that a regression is fitted on
    factored: int = 6000  # the most rows whose kernel matrix is still worth one exact solve
    landmarks: int = 1536  # the rows that represent all others in a larger kernel regression
    large: int = 100_000  # with more rows, graphs and propagations are limited to save time
    corpus: int = 20_000  # the most rows of a parallel corpus that are used
