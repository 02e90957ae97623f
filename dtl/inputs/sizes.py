"""Refusals of a table that is past the stated limits."""

from dtl.errors import InputError
from dtl.settings.limits import MAX_FEATURES, MAX_ROWS

STRING_BYTES = 60  # what Python adds to each string, for estimates of memory


def check_rows(n_rows: int, path: str, *, exact: bool = True) -> None:
    """An estimate is refused only when it is far past the limit."""
    if n_rows > MAX_ROWS * (1 if exact else 2):
        raise InputError(
            f"{path} has {'' if exact else 'about '}{n_rows:,} rows, and the limit is "
            f"{MAX_ROWS:,}. Fit on a sample, and run `dtl predict` on the rest in several files."
        )


def check_width(n_features: int, path: str) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{path} has {n_features:,} features, and the limit is {MAX_FEATURES:,}. "
            "Drop the rarest ones first."
        )
