"""A loaded model's watch over rows that come a few at a time, as they do to a web service."""

import threading
from typing import Any

import scipy.sparse as sp

from dtl.constants import SIGNIFICANCE
from dtl.inputs.parts import join
from dtl.model import watching
from dtl.model.model import Model
from dtl.spaces.codebook import tokenised
from dtl.spaces.rows import Rows

STEP = 100  # rows. After each step, the last two steps' rows are compared
LEVEL = SIGNIFICANCE / 100  # of each comparison, so that the level holds over 10,000 rows


def _joined(parts: list[Rows]) -> Rows:
    """Return the rows of all calls. Some may have given sparse numbers, and others dense ones."""
    if any(sp.issparse(each.get("numbers")) for each in parts):
        parts = [{**each, "numbers": sp.csr_array(each["numbers"])} for each in parts]
    return join(parts)


class RecentRows:
    """It holds under two steps of rows, and the profile of one. Any thread may call it."""

    def __init__(self) -> None:
        self.alarms: list[str] = []  # of the last comparison
        self._lock, self._waiting, self._n_waiting = threading.Lock(), list[Rows](), 0
        self._last: watching.Profiles | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh, and so a pickle holds no user's rows."""
        return RecentRows, ()

    def add(self, model: Model, rows: Rows, n_rows: int) -> list[str]:
        """Note the rows, and return any alarms that are raised now that they complete a step."""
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
