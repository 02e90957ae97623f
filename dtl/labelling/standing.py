"""What the answers so far show about the model, and how many more would settle the verdict."""

from typing import Any, NamedTuple

import numpy as np

from dtl.job.folder.listed_rows import ListedRows
from dtl.judge.acceptance import rows_to_certify
from dtl.judge.comparison import Shown
from dtl.judge.judgement import checked_grounds
from dtl.labels import Labels
from dtl.model.model import Model, accepted
from dtl.tasks.classes.decision import decided

# Stopping as soon as a test passes raises its error rate above the stated level. To limit that, the
# page calls the check settled only at multiples of this many rows.
LOOK = 20


class Standing(NamedTuple):
    """The result of the check so far."""

    n_checked: int = 0
    grounds: dict[str, Any] | None = None  # the entries of `evidence` that the check gives
    shown: Shown = Shown.TOO_FEW_ROWS
    to_settle: int | None = LOOK  # further checked rows; None if no sheet is likely to be enough
    to_certify: int = 0  # further checked rows, before every common class could be accepted

    @property
    def wants_checks(self) -> bool:
        return bool(self.to_settle or self.to_certify)


def _rows_to_certify(
    model: Model, listed: ListedRows, check: Labels, facts: dict[str, Any] | None
) -> int:
    """Return how many more rows must be checked for the common classes to get thresholds.

    A class needs a threshold before its rows can be accepted at the precision that was asked for.
    `facts` is the check's result on that precision.
    """
    if not facts:
        return 0
    said = np.where(
        accepted(listed.answers, 0, model.cutoffs), decided(listed.values, model.cutoffs), -1
    )
    fewest, ends = rows_to_certify(facts["asked"]), [0]
    for position, threshold in enumerate(facts["thresholds"].values()):
        rows = np.flatnonzero(said == position)
        n_filled = np.isin(rows, check.rows).sum()
        if threshold is None and len(rows) >= fewest:
            ends.append(rows[: max(fewest, n_filled + fewest // 2)][-1] + 1)
    return len(np.setdiff1d(np.arange(max(ends)), check.rows))


def standing_of(
    model: Model, listed: ListedRows, check: Labels, precision: float | None
) -> Standing:
    """Return the check's result, given the true labels `check` of some of the `listed` rows."""
    if not len(check.rows) or not (found := listed.checked(model, check, precision)).whole:
        return Standing()
    n_rows, (shown, more, _) = len(check.rows), found.whole.comparison
    if more == 0 and n_rows % LOOK:
        looked = check.where(np.arange(n_rows - n_rows % LOOK))
        then = listed.checked(model, looked, None).whole if len(looked.rows) else None
        more = 0 if then and then.comparison.shown is shown else 1
    if more:
        shown, more = Shown.TOO_FEW_ROWS, more + -(n_rows + more) % LOOK
    facts = None if shown is Shown.NOT_FAIR else found.precision
    to_certify = _rows_to_certify(model, listed, check, facts)
    return Standing(n_rows, checked_grounds(model.task, found.whole), shown, more, to_certify)
