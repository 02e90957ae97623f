"""The failures that dtl explains to its user, with no traceback."""

import warnings


class DtlError(Exception):
    """A failure whose message names the cause and the mend."""


class InputError(DtlError, ValueError):
    """The input or the settings are at fault."""


class StoreError(DtlError):
    """Stored data is missing or damaged."""


class SchedulerLost(DtlError):
    """The connection to the scheduler broke in the middle of the work."""


class InputWarning(UserWarning):
    """Something about the input that its owner should know, though the run goes on."""


def warn_not_converged(message: str) -> None:
    from sklearn.exceptions import ConvergenceWarning  # most jobs never pay for this slow import

    warnings.warn(message, ConvergenceWarning, stacklevel=3)
