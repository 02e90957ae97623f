"""Whether a transfer uses an encoder."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from dtl.errors import InputError, InputWarning
from dtl.settings.method import Settings
from dtl.spaces.encoder.files import Encoder, find_encoder
from dtl.spaces.rows import Schema


def encoder_for(settings: Settings, schemas: Sequence[Schema]) -> Encoder | None:
    """Return the encoder that the settings ask for. `schemas` has the target's last."""
    if settings.encoder is None:
        if settings.prompt is not None:
            raise InputError("The setting `prompt` is for an encoder. Name one with --encoder.")
        return None
    if settings.used_encoder is None:
        note = f"--method {settings.method} uses no encoder, so it is ignored."
        warnings.warn(note, InputWarning, stacklevel=1)
        return None
    for side, schema in zip([*["source"] * (len(schemas) - 1), "target"], schemas, strict=True):
        if schema.text is None:
            raise InputError(
                f"An encoder reads text, and the {side} has none. Name its column with the "
                f"setting `{side}.text_column`, or leave out the encoder."
            )
    return replace(find_encoder(settings.encoder), prompt=settings.prompt)
