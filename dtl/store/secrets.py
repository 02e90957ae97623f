"""Credentials come from each process's own environment, and stay there."""

import os
import re
from collections.abc import Mapping
from typing import Any

from dtl.errors import InputError

_IN_URL = re.compile(
    r"://[^/]*:[^/]*@|://.*[?&][\w-]*(signature|sig|token|credential|secret|password|key)=", re.I
)
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSWORD|ACCESS_KEY|S3_KEY", re.I)
SHORTEST_SECRET = 8


def refuse_secrets(settings: Mapping[str, Any], above: str = "") -> None:
    """Settings travel in task graphs and are written to the summary."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            refuse_secrets(value, f"{above}{name}.")
        elif isinstance(value, list | tuple):
            for item in value:
                refuse_secrets({name: item}, above)
        elif isinstance(value, str) and _IN_URL.search(value):
            raise InputError(
                f"The URL in `{above}{name}` holds a password or a token, which would be sent to "
                "the workers and stored with the run. Give it in the environment or in fsspec's "
                "configuration."
            )


def redacted(text: str) -> str:
    """Hide this environment's secrets, should a library's error quote one."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, f"<{name}>")
    return text
