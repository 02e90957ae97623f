"""The numbers of rows at which a method gives way to a cheaper one. Tests pass smaller ones."""

from typing import NamedTuple


class Sizes(NamedTuple):
    exact: int = 2500  # up to here evidence is cross-validated, and regressions are exact
    checked: int = 2000  # of more evidence, a fifth is held out, up to so many rows
    fitted: int = 20_000  # rows that a regression is fitted on
    factored: int = 6000  # rows whose kernel is still worth one exact solve
    landmarks: int = 1536  # rows that stand for all in a larger kernel regression
    large: int = 100_000  # above this, a graph's rows and its propagations must earn their cost
    corpus: int = 20_000  # rows of a parallel corpus that are used
