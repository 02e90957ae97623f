"""An account of what became of each column, with a remedy where the user can improve on it."""

import csv
import difflib
import io
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtl.columns.linking import LinkedColumns, two_codes
from dtl.columns.names import Links, Pair, column_names, namesakes
from dtl.domain import Dataset
from dtl.inputs.columns.names import listing
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.problem import Crossing

MOST_ENTRIES = 200  # columns that are listed for one source; the others are only counted
MOST_LINES = 12  # dictionary lines that one remedy may suggest
ADD_LINES = "Say in a dictionary which values correspond."


class _Finding(NamedTuple):
    use: str  # "linked", "rescaled", "unlinked" or "dropped"
    reason: str
    mend: str | None = None  # the remedy, if there is one
    dictionary: Sequence[str] = ()  # the dictionary lines that the remedy suggests


class _Columns:
    """One table's columns of numbers and categories, by position."""

    def __init__(self, domain: Dataset, side: str) -> None:
        book = domain.codebook
        self.domain, self.side, self.names = domain, side, column_names(book)
        self.features, self.owners, self.n_numbers = book.names, book.owners, len(book.numbers)
        self.varies = (
            np.bincount(self.owners, book.varying[: len(self.owners)], len(self.names)) > 0
        )

    def values(self, column: int, linked: Sequence[int] = ()) -> list[str]:
        """Return a column's two codes, or its levels that are not `linked`, the commonest first."""
        if column < self.n_numbers:
            return [str(code) for code in two_codes(self.domain, column)]
        own = np.setdiff1d(np.flatnonzero(self.owners == column), linked)
        own = own[np.argsort(-self.domain.codebook.frequency[own], kind="stable")]
        return [name[len(self.names[column]) + 1 :] for name in self.features[own]]

    def as_categories(self, column: int) -> list[str]:
        """Return the flag that reads a numeric column as categories, in a list, or else [].

        A dictionary can link a column's values only if they are categories.
        """
        setting = shlex.quote(f"{self.side}.categorical={self.names[column]}")
        return [f"--set {setting}"] if column < self.n_numbers else []


def _line(left: str, right: str) -> str:
    """Return a line of a dictionary, quoted as a CSV file needs."""
    csv.writer(text := io.StringIO()).writerow([left, right])
    return text.getvalue().removesuffix("\r\n")


def _level_mend(
    ours: _Columns, theirs: _Columns, pair: Pair, left: Sequence[str], right: Sequence[str]
) -> tuple[str, list[str]]:
    """Return the advice to link two columns' values, and dictionary lines that pair them.

    The values are paired in the order given.
    """
    i, j = pair
    lines = [
        _line(f"{ours.names[i]}={a}", f"{theirs.names[j]}={b}")
        for a, b in zip(left, right, strict=False)
    ]
    flags = " ".join(ours.as_categories(i) + theirs.as_categories(j))
    return ADD_LINES + (f" That needs {flags}" if flags else ""), lines[:MOST_LINES]


def _without_link(ours: _Columns, theirs: _Columns, pair: Pair) -> _Finding:
    """Return why two columns have no link, although a name or a dictionary entry pairs them."""
    i, j = pair
    for side, column in ((ours, i), (theirs, j)):
        if not side.varies[column]:
            return _Finding("dropped", f"It is constant or empty in the {side.side}.")
    left, right = ours.values(i), theirs.values(j)
    holds = [listing(values) if values else "numbers" for values in (left, right)]
    reason = f"It holds {holds[0]} in the source and {holds[1]} in the target."
    if not (left and right):
        return _Finding("unlinked", reason, "Write its values in the same way in both tables.")
    return _Finding("unlinked", reason, *_level_mend(ours, theirs, pair, left, right))


class _Account:
    """The links of one source, grouped by the pair of columns that they join."""

    def __init__(
        self, crossing: Crossing, linked: LinkedColumns | None, rescaled: BoolArray
    ) -> None:
        self.ours = _Columns(crossing.source, "source")
        self.theirs = _Columns(crossing.target, "target")
        none = Links.of([])
        self.links = linked.links if linked else none
        self.used = self._by_column(self.links)
        self.rescaled = self._by_column(self.links.where(np.asarray(rescaled, bool)))
        self.reversible = self._by_column(self.links.where(linked.reversible) if linked else none)
        self.added = self._by_column(linked.added if linked else none)
        self.given = self._by_column(linked.given if linked else none)
        self.dropped = self._by_column(linked.dropped if linked else none)
        self.crossing = crossing

    def _by_column(self, links: Links) -> dict[Pair, list[Pair]]:
        """Return the links between features, keyed by the pair of columns that they belong to."""
        grouped = defaultdict(list)
        for a, b in links.pairs:
            grouped[int(self.ours.owners[a]), int(self.theirs.owners[b])].append((a, b))
        return grouped

    def pairs(self) -> list[tuple[int | None, int | None]]:
        """Return (source, target) positions of columns, with None where one has no counterpart."""
        crossing = self.crossing
        left, right = ({n: at for at, n in enumerate(s.names)} for s in (self.ours, self.theirs))
        meant = [(left[a], right[b]) for a, b in crossing.given_links if a in left and b in right]
        if crossing.settings.shared:
            meant += namesakes(crossing.source.codebook, crossing.target.codebook)
        pairs: list[Any] = [*self.used]
        taken = {i for i, _ in pairs}, {j for _, j in pairs}
        for i, j in (*self.dropped, *meant):
            if i not in taken[0] and j not in taken[1]:
                pairs.append((i, j))
                taken[0].add(i)
                taken[1].add(j)
        pairs += [(i, None) for i in left.values() if i not in taken[0]]
        return pairs + [(None, j) for j in right.values() if j not in taken[1]]

    def use(self, pair: Any) -> str:
        """Return "linked", "rescaled", "unlinked" or "dropped" for one of `pairs()`."""
        if pair in self.used:
            return "rescaled" if pair in self.rescaled else "linked"
        sides = zip((self.ours, self.theirs), pair, strict=True)
        constant = any(at is not None and not side.varies[at] for side, at in sides)
        return "dropped" if constant or pair in self.dropped else "unlinked"

    def _with_link(self, pair: Pair) -> _Finding:
        """Return why two columns are linked, and what the user should check, if anything."""
        (i, j), ours, theirs, use = pair, self.ours, self.theirs, self.use(pair)
        if pair in self.reversible:
            left, right = sorted(ours.values(i)), sorted(theirs.values(j))
            reason = (
                f"Its codes are {' and '.join(left)} in the source and {' and '.join(right)} in "
                "the target, so either order is possible."
            )
            return _Finding(use, reason, *_level_mend(ours, theirs, pair, left, right))
        reason = "It has the same name in both tables."
        if pair in self.given or (pair in self.added and self.crossing.corrected_links):
            reason = "The dictionary links it."
        elif pair in self.added:
            reason = "It has similar correlations with the other columns in both tables."
        if any(a >= ours.n_numbers > i for a, _ in self.used[pair]):
            reason += " Whether it is empty predicts the label, so that is a feature too."
        if max(i - ours.n_numbers, j - theirs.n_numbers) >= 0:
            levels = [f"{ours.features[a]} is {theirs.features[b]}" for a, b in self.used[pair]]
            if any(ours.features[a] != theirs.features[b] for a, b in self.used[pair]):
                reason += f" Its levels: {listing(levels, spell=str)}."
        if i >= ours.n_numbers and j >= theirs.n_numbers:
            taken = self.links.source.tolist(), self.links.target.tolist()
            left, right = ours.values(i, taken[0]), theirs.values(j, taken[1])
            if left and right:
                reason += f" No link joins the source's {listing(left)} to {listing(right)}."
                return _Finding(use, reason, *_level_mend(ours, theirs, pair, left, right))
        if use == "linked":
            return _Finding(use, reason)
        reason += " Its values differ by table, so it was rescaled to the source's mean and spread."
        return _Finding(use, reason, "Check that both tables measure it alike, in the same unit.")

    def finding(self, pair: Any, spare: Sequence[str]) -> _Finding:
        """Return what became of a pair of columns. `spare` names the unpaired target columns."""
        if pair in self.used:
            return self._with_link(pair)
        if pair in self.dropped:
            reason = "Its correlations with the other columns differ between the two tables."
            return _Finding("dropped", reason, "Check that it means the same in both tables.")
        if None not in pair:
            return _without_link(self.ours, self.theirs, pair)
        here, there = ("target", "source") if pair[0] is None else ("source", "target")
        if self.use(pair) == "dropped":
            return _Finding("dropped", f"It is constant or empty in the {here}.")
        reason = f"No column of the {there} is linked to it."
        if pair[0] is None or not spare:
            return _Finding("unlinked", reason)
        name = self.ours.names[pair[0]]
        nearest = difflib.get_close_matches(name, spare, n=1, cutoff=0)[0]
        mend = "If the target has it under another name, say so in a dictionary."
        return _Finding("unlinked", reason, mend, [_line(name, nearest)])


def column_account(
    crossing: Crossing, linked: LinkedColumns | None, rescaled: BoolArray, importance: FloatArray
) -> list[dict[str, Any]]:
    """Return one source's entries of `evidence.columns`, the most important first.

    `rescaled` has a value for each of `linked.links`. `importance` has one for each feature of the
    source, linked or not, in any unit. Columns beyond `MOST_ENTRIES` are only counted, in one entry
    without names for each kind of use.
    """
    account = _Account(crossing, linked, rescaled)
    ours, theirs = account.ours, account.theirs
    importance = np.clip(importance, 0, None) / (np.clip(importance, 0, None).sum() or 1)
    shares = np.bincount(ours.owners, importance[: len(ours.owners)], len(ours.names))
    pairs = sorted(account.pairs(), key=lambda pair: 1 if pair[0] is None else -shares[pair[0]])
    spare = [theirs.names[j] for i, j in pairs if i is None and j is not None][:MOST_ENTRIES]

    def entry(pair: Any, found: _Finding, count: int = 1) -> dict[str, Any]:
        i, j = pair
        return {
            "source": None if i is None else ours.names[i],
            "target": None if j is None else theirs.names[j],
            **found._asdict(),
            "dictionary": list(found.dictionary),
            "importance": None if i is None else float(shares[i]),
            "count": count,
            "source_table": crossing.name,
        }

    # Suggestions would be noise where the tables share no column at all.
    entries = [entry(p, account.finding(p, spare if linked else ())) for p in pairs[:MOST_ENTRIES]]
    left_out = dict(crossing.source.table.left_out), dict(crossing.target.table.left_out)
    for name, what in list((left_out[1] | left_out[0]).items())[:MOST_ENTRIES]:
        mend = "To keep it, name it in the setting `columns`."
        found = _Finding("dropped", f"It was left out, as {what}.", mend)
        source, target = (name if name in own else None for own in left_out)
        entries.append(entry((None, None), found) | {"source": source, "target": target})
    for use, count in Counter(map(account.use, pairs[MOST_ENTRIES:])).items():
        entries.append(entry((None, None), _Finding(use, f"{count:,} more columns."), count))
    return entries


def feature_importance(source: Dataset) -> FloatArray:
    """Return each feature's HSIC with the source's labels, (features,). This needs no link."""
    importance = np.zeros(source.codebook.n_features)
    if (ranking := source.ranked().ranking) is not None:
        importance[ranking.features] = ranking.scores
    return importance
