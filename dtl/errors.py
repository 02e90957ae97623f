"""The failures that dtl explains to its user, with no traceback."""

import re
import warnings
from collections.abc import Sequence

_USER = re.compile(r"(?<=://)[^/\s]+@")
# Outside HTTP, a `?` with no `=` after it belongs to a glob.
_QUERY = re.compile(r"""(https?://[^\s?]*|://[^\s?]*(?=\S*=))\?[^\s"]*[^\s"',.:;)]""")


def without_url_secrets(text: str) -> str:
    """Hide the user and the query of every URL in a text."""
    return _QUERY.sub(r"\1?***", _USER.sub("***@", text))


class DtlError(Exception):
    """A failure whose message names the cause and the mend."""

    def __str__(self) -> str:
        return without_url_secrets(super().__str__())


class InputError(DtlError, ValueError):
    """The input or the settings are at fault."""


class LackingColumns(InputError):
    """New rows lack columns that a model was fitted on."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = names


class StoreError(DtlError):
    """Stored data is missing or damaged."""


class SchedulerLost(DtlError):
    """The connection to the scheduler broke in the middle of the work."""


class InputWarning(UserWarning):
    """Something about the input that its owner should know, though the run goes on."""

    def __str__(self) -> str:
        return without_url_secrets(super().__str__())


def warn_not_converged(message: str) -> None:
    from sklearn.exceptions import ConvergenceWarning  # most jobs never pay for this slow import

    warnings.warn(message, ConvergenceWarning, stacklevel=3)
