"""Drift alarms for rows that reach a loaded model a few at a time, as in a web service."""

import threading
from typing import Any

import scipy.sparse as sp

from dtl.constants import SIGNIFICANCE
from dtl.inputs.parts import join
from dtl.model import watching
from dtl.model.model import Model
from dtl.spaces.codebook import tokenised
from dtl.spaces.rows import Rows

STEP = 100  # after this many new rows, the last two steps' rows are tested for drift
LEVEL = SIGNIFICANCE / 100  # Bonferroni's level for each test, to hold over 10,000 rows


def _joined(parts: list[Rows]) -> Rows:
    """Return the rows of all calls. Some may have given sparse numbers, and others dense ones."""
    if any(sp.issparse(each.get("numbers")) for each in parts):
        parts = [{**each, "numbers": sp.csr_array(each["numbers"])} for each in parts]
    return join(parts)


class RecentRows:
    """Collects rows until there are enough to test. Any thread may call it.

    It holds fewer than two steps of rows, and the summary statistics of the last step.
    """

    def __init__(self) -> None:
        self.alarms: list[str] = []  # from the last test
        self._lock, self._waiting, self._n_waiting = threading.Lock(), list[Rows](), 0
        self._last: watching.Profiles | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty instance, so that a pickle holds none of the user's rows."""
        return RecentRows, ()

    def add(self, model: Model, rows: Rows, n_rows: int) -> list[str]:
        """Add the rows. Return the current alarms if they complete a step, and otherwise []."""
        with self._lock:
            self._waiting.append(rows)
            self._n_waiting += n_rows
            if self._n_waiting < STEP:
                return []
            step, self._waiting, self._n_waiting = self._waiting, [], 0
        block = tokenised(_joined(step))  # outside the lock, so that no other caller waits
        profiles = watching.profiles_of(model, block, model.answer_block(block))
        with self._lock:
            last, self._last = self._last, profiles
            if last is not None:
                self.alarms = watching.alarms(model, watching.added(last, profiles), level=LEVEL)
            return self.alarms
