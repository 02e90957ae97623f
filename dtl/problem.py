"""All that a transfer is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dtl.domain import Batch, Dataset
from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Propagation
from dtl.labels import Draw, Labels
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.screening.hsic import MIN_ROWS
from dtl.settings.method import Settings
from dtl.tasks.task import Task


class Dictionary(NamedTuple):
    entries: Sequence[tuple[str, str]]  # names of features that mean the same, the source's first
    optimised: bool = False  # it came from analogy.csv, so its links were chosen to look alike


def _possible(settings: Settings, task: Task) -> BoolArray:
    """Return a mask of the classes that the settings allow in the target."""
    prior = settings.prior or {}
    named = settings.classes or task.names
    return np.array([name in named and prior.get(name, 1) > 0 for name in task.names])


@dataclass(frozen=True)
class Crossing:
    """One source and the target: all that a bridge is given."""

    name: str  # of the source
    source: Dataset
    target: Dataset
    settings: Settings
    pairs: Pairs | None = None
    dictionary: Dictionary | None = None
    feature_kernels: Sequence[FloatArray | None] = (None, None)  # precomputed, for the analogy
    learners: Sequence[Any] = ()  # the user's own, which every link tries beside its others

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
    def possible_labels(self) -> Labels:
        """The source's labels of the classes allowed in the target; all, if under two are."""
        labels, possible = self.source.labels, _possible(self.settings, self.task)
        if possible.all() or (labels.present & possible).sum() < 2:
            return labels
        return labels.where(labels.targets @ possible > 0)

    @property
    def given_links(self) -> Sequence[tuple[str, str]]:
        """The dictionary's entries, unless an optimiser chose them."""
        return self.dictionary.entries if self.dictionary and not self.dictionary.optimised else ()

    @property
    def corrected_links(self) -> Sequence[tuple[str, str]]:
        """The entries of an analogy.csv that was handed back."""
        return self.dictionary.entries if self.dictionary and self.dictionary.optimised else ()

    @property
    def propagation(self) -> Propagation:
        """How labels spread within one domain."""
        return Propagation(self.source_prior, self.settings.gamma, self.settings.tolerance)

    @property
    def graphs_source(self) -> bool:
        """Whether a model of the source uses its graph, which learns from unlabelled rows.

        Where most rows have a label, a large graph is not worth its time.
        """
        mostly_labelled = 2 * len(self.source.labels.rows) > self.source.n_rows
        return not (self.source.is_large and mostly_labelled and self.settings.blends)

    def side_by_side(self, *calls: Callable[[], Any]) -> list[Any]:
        return max(self.source, self.target, key=lambda each: each.n_rows).side_by_side(*calls)

    def across(self, alphas: tuple[float, float]) -> Propagation:
        """Return how labels spread over both domains, whose kernels diffuse by `alphas`."""
        completion, steps = self.settings.completion, self.settings.steps
        return replace(self.propagation, completion=completion, steps=steps, alphas=alphas)


@dataclass(frozen=True)
class Problem:
    crossings: Sequence[Crossing]  # one for each source, or for each of its batches
    batches: Sequence[Batch] = ()  # of the target
    # Sets of labelled target rows that were given together, as in one file, other than rows that a
    # run asked for and got in its own order. With None, all labelled rows form one set.
    given_sets: Sequence[IntArray] | None = None
    requested: Sequence[int] | IntArray = ()  # labelled target rows that pair_next.csv listed
    check: Labels | None = None  # of random target rows, which only judge
    earlier_check: Labels | None = None  # of an earlier target's rows, which only compare models
    # Where there is a sheet, this draws its rows, given those that are predicted as a rare class.
    draw: Callable[[BoolArray], Draw] | None = None

    @property
    def target(self) -> Dataset:
        return self.crossings[0].target

    @property
    def settings(self) -> Settings:
        return self.crossings[0].settings

    @property
    def workspace(self) -> Workspace:
        return self.target.workspace

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def possible(self) -> BoolArray:
        return _possible(self.settings, self.task)

    @property
    def given_prior(self) -> FloatArray | None:
        if (given := self.settings.prior) is None:
            return None
        shares = np.array([given[name] for name in self.task.names]) * self.possible
        return shares / shares.sum()

    @property
    def costs(self) -> FloatArray:
        """What it costs to miss a row of each class. It is empty where the user gives none."""
        given = self.settings.costs
        return np.array([given.get(name, 1.0) for name in self.task.names] if given else [])

    @property
    def known_rows(self) -> IntArray:
        """The target rows that have a label or a pair."""
        paired = [each.pairs[1] for each in self.crossings if each.pairs]
        return np.unique(np.concatenate([self.target.labels.rows, *paired]))

    @property
    def target_groups(self) -> IntArray:
        """A number for the group of each of the target's own rows. A row in none is alone."""
        groups, n_rows = self.target.groups, self.target.n_own_rows
        return np.arange(n_rows) if groups is None else groups[:n_rows]

    @property
    def batch_numbers(self) -> IntArray:
        """The batch of each of the target's own rows, counted from 1. A row in none has 0."""
        numbers = np.zeros(self.target.n_own_rows, np.int64)
        for number, batch in enumerate(self.batches, 1):
            numbers[batch.rows] = number
        return numbers

    @property
    def label_sets(self) -> list[IntArray]:
        """The sets of labelled target rows. Each is tested for selection bias on its own."""
        sets = [self.target.labels.rows] if self.given_sets is None else self.given_sets
        return [rows for each in sets if len(rows := np.intersect1d(each, self.target.labels.rows))]

    @property
    def graphs_target(self) -> bool:
        """Whether the residual uses the target's graph, which adds about half a point.

        On a large table the graph would take most of the run's time, and so it is left out.
        """
        sizes, has_labels = self.target.sizes, len(self.target.labels.rows) > 0
        most_rows = sizes.large if has_labels else sizes.fitted
        return self.settings.blends and self.target.n_rows <= most_rows

    @property
    def may_build_graphs(self) -> bool:
        propagates = not self.settings.blends and self.settings.analogy.propagate
        has_pairs = any(each.pairs for each in self.crossings)
        return has_pairs or propagates or self.graphs_target

    def with_crossings(self, **changes: Any) -> "Problem":
        return replace(self, crossings=[replace(each, **changes) for each in self.crossings])

    def within(self, batch: Batch) -> "Problem":
        """Return the problem for one batch. It still learns from every batch's known rows."""
        check = self.check and self.check.where(np.isin(self.check.rows, batch.rows))
        narrowed = self.with_crossings(target=replace(self.target, batch=batch))
        return replace(narrowed, batches=(), check=check)

    def refuse_if_unfit(self) -> None:
        """Raise an `InputError` if rows are too few, or the settings misname the classes."""
        for each in self.crossings:
            if (n_rows := len(each.source.labels.rows)) < MIN_ROWS:
                raise InputError(
                    f"A source needs {MIN_ROWS} labelled rows or more, and {each.name!r} has "
                    f"{n_rows}. Label more of its rows, or use another source."
                )
        if (n_rows := self.target.n_own_rows) < MIN_ROWS:
            raise InputError(f"A transfer needs {MIN_ROWS} target rows or more, not {n_rows}.")
        names = set(self.task.names)
        if (prior := self.settings.prior) is not None and set(prior) != names:
            odd = min(set(prior) ^ names)
            fault = "is not a class of the source" if odd in prior else "has none"
            raise InputError(
                f"The setting `prior` needs a share for each class, and {odd!r} {fault}."
            )
        for setting in ("classes", "costs"):
            if odd_classes := set(getattr(self.settings, setting) or ()) - names:
                raise InputError(
                    f"The setting `{setting}` names {min(odd_classes)!r}, which no source has. The "
                    f"classes are named like {self.task.names[0]!r}."
                )
        if not self.possible.any():
            raise InputError("The setting `prior` gives no share to any class in `classes`.")
