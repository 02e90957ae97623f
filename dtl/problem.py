"""All that a transfer is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Propagation
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.screening.hsic import MIN_ROWS
from dtl.settings.method import Settings
from dtl.tasks.task import Task


class Dictionary(NamedTuple):
    entries: Sequence[tuple[str, str]]  # names of features that mean the same, the source's first
    optimised: bool = False  # it came from analogy.csv, so its links were chosen to look alike


@dataclass(frozen=True)
class Problem:
    source: Domain
    target: Domain
    settings: Settings
    pairs: Pairs | None = None
    feature_kernels: Sequence[FloatArray | None] = (None, None)  # precomputed, for the analogy
    dictionary: Dictionary | None = None
    doubted: IntArray | None = None  # labelled target rows that were chosen for their doubt

    @property
    def workspace(self) -> Workspace:
        return self.target.workspace

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def source_prior(self) -> FloatArray:
        """The mean of the source's targets: its class shares."""
        return self.source.labels.targets.mean(axis=0, dtype=np.float64)

    @property
    def given_prior(self) -> FloatArray | None:
        if (given := self.settings.prior) is None:
            return None
        return np.array([given[name] for name in self.task.names]) / sum(given.values())

    @property
    def tries_shared(self) -> bool:
        return self.settings.method == "auto" and self.settings.shared

    @property
    def given_links(self) -> Sequence[tuple[str, str]]:
        """The dictionary's entries, unless an optimiser chose them or a paper's method runs."""
        if self.dictionary is None or self.dictionary.optimised or self.settings.method != "auto":
            return ()
        return self.dictionary.entries

    @property
    def corrected_links(self) -> Sequence[tuple[str, str]]:
        """The entries of an analogy.csv that was handed back."""
        if self.dictionary is None or not self.dictionary.optimised:
            return ()
        return self.dictionary.entries

    @property
    def propagation(self) -> Propagation:
        """How labels spread within one domain."""
        return Propagation(self.source_prior, self.settings.gamma, self.settings.tolerance)

    def across(self, alphas: tuple[float, float]) -> Propagation:
        """Return how labels spread over both domains, whose kernels diffuse by `alphas`."""
        completion, steps = self.settings.completion, self.settings.steps
        return replace(self.propagation, completion=completion, steps=steps, alphas=alphas)

    @property
    def known_rows(self) -> IntArray:
        """The target rows that have a label or a pair."""
        labelled = self.target.labels.rows
        return labelled if self.pairs is None else np.union1d(labelled, self.pairs[1])

    def check(self) -> None:
        if self.pairs is None and self.settings.method == "induction":
            raise InputError(
                "Kernel induction needs pairs: rows that show the same thing in both domains. Give "
                "some, or use the method `auto` or `analogy`, which need none."
            )
        sizes = {"labelled source": len(self.source.labels.rows), "target": self.target.n_own_rows}
        for kind, n_rows in sizes.items():
            if n_rows < MIN_ROWS:
                raise InputError(f"A transfer needs {MIN_ROWS} {kind} rows or more, not {n_rows}.")
        if (prior := self.settings.prior) is not None and set(prior) != set(self.task.names):
            odd = min(set(prior) ^ set(self.task.names))
            fault = "is not a class of the source" if odd in prior else "has none"
            raise InputError(
                f"The setting `prior` needs a share for each class, and {odd!r} {fault}."
            )
