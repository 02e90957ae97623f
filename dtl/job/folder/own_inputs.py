"""Inputs that are sheets in the run's own folder. They are allowed, as a run keeps all edits."""

from collections.abc import Sequence

from dtl.job.folder.overwrites import lies_in
from dtl.settings.job import JobSettings
from dtl.store.folder import OWN_NAMES
from dtl.store.sheets import ANALOGY, CHECK_NEXT, EDITS, PAIR_NEXT, SHEETS


def given_sheets(out: str, paths: Sequence[str]) -> list[str]:
    """Return the names of the folder's sheets that are among these input paths."""
    return [name for name in SHEETS if any(lies_in(path, f"{out}/{name}") for path in paths)]


def outside_labels(settings: JobSettings) -> list[str]:
    """Return the `labels` files that are not the run folder's own sheets or edits.

    Those are found without being named, and need not exist in the first round.
    """
    own = [f"{settings.out}/{name}" for name in (PAIR_NEXT, CHECK_NEXT, EDITS) if settings.out]
    return [path for path in settings.labels if not any(lies_in(path, each) for each in own)]


def replaced_by_run(out: str, inputs: Sequence[str]) -> list[str]:
    """Return the paths that a run may replace. An analogy.csv that is an input is not one."""
    staying = {ANALOGY} & set(given_sheets(out, inputs))
    return [f"{out}/{name}" for name in OWN_NAMES if name not in staying]
