"""How new rows differ from those that a model was judged on."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.constants import MATERIAL
from dtl.inputs.columns.names import listing
from dtl.labels import Answers
from dtl.model.novelty import NOVEL
from dtl.model.pattern import Pattern
from dtl.numerics.arrays import BoolArray, FloatArray, Matrix
from dtl.spaces.codebook import FEATURES, Codebook, RowBlock
from dtl.spaces.text import Counts, count_words

FEWEST_ROWS = 10  # fewer new rows are not compared
MOVED = 0.5  # standard deviations: Cohen's medium effect
RESHAPED = 0.2  # a change in a share of rows: about what that effect adds to a quartile's tail


class Sums(NamedTuple):
    """The count, sum and sum of squares of each column, which can be added over blocks of rows."""

    counts: FloatArray
    totals: FloatArray
    squares: FloatArray

    @classmethod
    def of(cls, figures: Matrix) -> "Sums":
        """Return the sums of each column. A NaN is left out, or counts as 0 in a sparse matrix."""
        if not isinstance(figures, np.ndarray):
            X = sp.csr_array(
                (np.nan_to_num(figures.data), figures.indices, figures.indptr), figures.shape
            )
            X = X.astype(np.float64)
            return cls(
                np.full(X.shape[1], float(X.shape[0])), X.sum(axis=0), X.power(2).sum(axis=0)
            )
        X = np.nan_to_num(figures.astype(np.float64))
        return cls((figures == figures).sum(axis=0) * 1.0, X.sum(axis=0), np.square(X).sum(axis=0))

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*(own + theirs for own, theirs in zip(self, other, strict=True)))

    @property
    def means(self) -> FloatArray:
        return self.totals / self.counts.clip(1)

    @property
    def variances(self) -> FloatArray:
        return (self.squares / self.counts.clip(1) - np.square(self.means)).clip(0)

    def differ_from(self, usual: "Sums", level: float) -> BoolArray:
        """Mark the columns whose means differ, by tests that share one `level` among them."""
        variances = np.maximum(self.variances, usual.variances)
        noise = np.sqrt(variances * (1 / self.counts.clip(1) + 1 / usual.counts.clip(1)))
        critical = NormalDist().inv_cdf(1 - level / 2 / max(len(self.counts), 1))
        return (np.abs(self.means - usual.means) > critical * noise + 1e-9) & (self.counts > 0)


class Profile(NamedTuple):
    """The sums by which two sets of rows are compared. The fields' names are in the format."""

    numbers: Sums  # less their usual means, unless they are sparse
    empty: Sums  # of each column of numbers, and then of categories
    unseen: Sums  # of each column of categories
    rows: Sums  # their share of unknown words; whether they are novel; and whether unsupported
    answers: Sums
    tails: Sums  # these two count the pattern's `Marks`; format 3 has none
    surprises: Sums

    @property
    def n_rows(self) -> int:
        return int(self.answers.counts[0])

    def plus(self, other: "Profile") -> "Profile":
        return Profile(*(own.plus(theirs) for own, theirs in zip(self, other, strict=True)))


def _unseen_levels(block: RowBlock, codebook: Codebook, common: BoolArray) -> FloatArray:
    """Return 1 where a level is not a `common` one, and NaN if empty; shape (rows, categories)."""
    cells = block.get("categories", np.zeros((block["n_rows"], 0), object))
    first = len(codebook.numbers)
    known = set(codebook.levels[common[first : first + len(codebook.levels)]])
    unseen = [[f"{i}={cell}" not in known for cell in own] for i, own in enumerate(cells.T)]
    return np.where(cells == "", np.nan, np.reshape(unseen, cells.T.shape).T)


def _unknown_words(block: RowBlock, codebook: Codebook, common: BoolArray) -> FloatArray:
    """Return the share of each row's words that are not `common` ones; NaN if it has no word."""
    if codebook.text is None:
        return np.zeros(block["n_rows"])
    runs = Counts(block["runs"], block["run_counts"])
    first = codebook.n_features - len(codebook.words)
    words = count_words(runs, codebook.stemming, codebook.stop_words, codebook.plain_letters)
    written, known = words.counts.sum(axis=1), codebook.encode(block)[FEATURES][:, first:]
    return np.where(written > 0, 1 - known @ common[first:] / written.clip(1), np.nan)


def profile_of(
    block: RowBlock, answers: Answers, codebook: Codebook, pattern: Pattern | None, rare: int = 0
) -> Profile:
    """Return the sums by which these rows are compared with others.

    The codebook has every word and level of the rows that it was made from, but would lack some in
    new rows. To make the two comparable, a word in at most `rare` rows counts as unknown, as in the
    Good-Turing estimate.
    """
    none, n_numbers = np.zeros((block["n_rows"], 0)), len(codebook.numbers)
    numbers = codebook.ordinary.tamed(block.get("numbers", none))
    missing = Sums.of(numbers != numbers)
    if isinstance(numbers, np.ndarray):
        numbers = numbers - codebook.mean[:n_numbers]
    blank = Sums.of(block.get("categories", none) == "")
    rows_with = np.round(codebook.frequency * codebook.n_rows)
    words = _unknown_words(block, codebook, rows_with > rare)
    marks = pattern.marks(codebook.encode(block)[FEATURES]) if pattern else (none, none)
    return Profile(
        Sums.of(numbers),
        Sums(*map(np.concatenate, zip(missing, blank, strict=True))),
        Sums.of(_unseen_levels(block, codebook, rows_with > min(rare, 1))),
        Sums.of(np.c_[words, answers.novelty > NOVEL, ~answers.supported]),
        Sums.of(answers.values),
        *(Sums.of(1.0 * each) for each in marks),
    )


def _named(names: Sequence[str] | np.ndarray, marked: BoolArray, sizes: FloatArray) -> str:
    order = np.argsort(-np.abs(sizes), kind="stable")
    return listing(list(dict.fromkeys(names[i] for i in order[marked[order]])), 5)


def differences(
    new: Profile,
    usual: Profile,
    codebook: Codebook,
    pattern: Pattern | None,
    names: Sequence[str],
    level: float,
) -> Iterator[str]:
    """Yield a sentence for each difference that is beyond chance, and large enough to matter.

    `names` are those of the targets. All the tests together have this `level`.
    """
    if new.n_rows < FEWEST_ROWS:
        return

    def compared(field: str) -> tuple[BoolArray, FloatArray]:
        own, theirs = getattr(new, field), getattr(usual, field)
        return own.differ_from(theirs, level / len(new)), own.means - theirs.means

    found, change = compared("numbers")
    change /= codebook.deviation[: len(change)].clip(1e-30)
    if (moved := found & (np.abs(change) > MOVED)).any():
        columns = _named(codebook.numbers, moved, change)
        yield f"Columns have moved, as with another unit or normalisation: {columns}."
    found, change = compared("empty")
    if (emptier := found & (change > MATERIAL)).any():
        columns = _named(np.r_[codebook.numbers, codebook.categories], emptier, change)
        yield f"Columns are empty far more often: {columns}."
    found, change = compared("unseen")
    if (unseen := found & (change > MATERIAL)).any():
        columns = _named(codebook.categories, unseen, change)
        yield f"Columns have levels that the model has not seen: {columns}."
    if pattern:
        every = np.r_[codebook.numbers, codebook.categories]
        owners, is_told = codebook.owners[pattern.features], np.r_[moved, unseen] | emptier
        found, change = compared("tails")
        if (reshaped := found & (np.abs(change) > RESHAPED) & ~np.tile(is_told[owners], 2)).any():
            columns = _named(np.tile(every[owners], 2), reshaped, change)
            yield f"Columns are spread otherwise, as when one is stuck or noisy: {columns}."
        found, change = compared("surprises")
        if (found & (change > RESHAPED)).any() and not is_told.any():
            columns = _named(every[owners], change[:-1] > MATERIAL, change[:-1])
            yield (
                "Columns no longer go together as they did, as after a swap, a bad join or added "
                f"noise{': ' if columns else ''}{columns}."
            )
    kinds = "words are unknown to the model", "rows are novel", "rows are unsupported"
    found, change = compared("rows")
    for i in np.flatnonzero(found & (change > MATERIAL)):
        yield f"{new.rows.means[i]:.0%} of the {kinds[i]}, where {usual.rows.means[i]:.0%} were."
    found, change = compared("answers")
    if np.abs(change[found]).sum() / 2 > MATERIAL:
        most = int(np.abs(change).argmax())
        way = "higher" if change[most] > 0 else "lower"
        yield f"The answers are mixed otherwise: {names[most]!r} is far {way} on average."
