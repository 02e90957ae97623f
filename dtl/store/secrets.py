"""Credentials come from each process's own environment, and stay there.

A URL's user or query may be one too, under any name, so neither is ever stored or printed.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from dtl.errors import InputError, without_url_secrets

_IN_URL = re.compile(
    r"://[^/]*:[^/]*@|://.*[?&][\w-]*(signature|sig|token|credential|secret|password|key)=", re.I
)
# Within a sentence, a space or a quote passes for a URL's end.
_CANNOT_BE_HIDDEN = re.compile(r"""://[^/]*[\s"][^/]*@|://(?=.*\?.*=).*[\s"]""")
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSWORD|ACCESS_KEY|S3_KEY", re.I)
SHORTEST_SECRET = 8


def refuse_secrets(settings: Mapping[str, Any], above: str = "") -> None:
    """Raise if a URL in the settings holds a credential, or could not be redacted.

    Settings travel in task graphs, and messages quote them.
    """
    for name, value in settings.items():
        if isinstance(value, Mapping):
            refuse_secrets(value, f"{above}{name}.")
        elif isinstance(value, list | tuple):
            for item in value:
                refuse_secrets({name: item}, above)
        elif isinstance(value, str) and _IN_URL.search(value):
            raise InputError(
                f"The URL in `{above}{name}` holds a password or a token, which would be sent to "
                "the workers. Give it in the environment or in fsspec's configuration."
            )
        elif isinstance(value, str) and _CANNOT_BE_HIDDEN.search(value):
            raise InputError(
                f"The URL in `{above}{name}` holds a space or a quote. Write them as %20 and %22."
            )


def redacted(text: str) -> str:
    """Return the text without the secrets of URLs, or of this process's environment.

    A library's error may quote either.
    """
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, f"<{name}>")
    return without_url_secrets(text)


def redacted_settings(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: redacted_settings(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [redacted_settings(inner) for inner in value]
    return without_url_secrets(value) if isinstance(value, str) else value
