"""`dtl explain`: the columns or words that gave some rows their answers. It needs no cluster."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.names import listing
from dtl.inputs.parts import count_rows
from dtl.job.commands.new_rows import NewRows
from dtl.model.embedded import embedded_block
from dtl.model.explanation import explanations
from dtl.model.model import Model
from dtl.model.record import open_model
from dtl.report.measures import amount
from dtl.settings.job import JobSettings
from dtl.settings.paths import absolute
from dtl.spaces.codebook import tokenised
from dtl.store.secrets import refuse_secrets

BLOCK_ROWS = 4096
FIRST_ROWS = 5  # that are explained where none is named
SHOWN = 5


def _explained(
    model: Model, new: NewRows, wanted: Sequence[str] | None
) -> Iterator[dict[str, Any]]:
    """Yield the explanation of each row whose id is `wanted`; of every row, if that is None."""
    start = 0
    for rows in new.read(FIRST_ROWS if wanted is None else BLOCK_ROWS):
        numbers = start + np.arange(count_rows(rows))
        ids, start = rows.get("ids", numbers.astype(str).astype(object)), start + len(numbers)
        if len(own := np.flatnonzero(np.isin(ids, ids if wanted is None else list(wanted)))):
            some: Any = {key: cells[own] for key, cells in rows.items()}  # type: ignore[index]
            block = tokenised(some, keep_text=bool(model.needed_encoder))
            yield from explanations(model, block, ids[own].tolist(), partial(embedded_block, model))


def _line(row: dict[str, Any]) -> str:
    name, answer, features = row.values()
    if not isinstance(answer, str):
        answer = amount(answer) if isinstance(answer, float) else "|".join(answer) or "no tag"
    causes = (f"{each['feature']} {each['effect']:+.3g}" for each in features[:SHOWN])
    return f"{name}: {answer}. {', '.join(causes) or 'No single feature supports this answer.'}"


def explain_file(model_path: str, settings: JobSettings, listed: str | None, as_json: bool) -> str:
    """Return the explanations to print.

    `listed` has the rows' ids, separated by commas. With None, the first few rows are explained.
    """
    refuse_secrets({"MODEL": model_path, **settings.model_dump()})
    model = open_model(absolute(model_path)).with_encoder_at(settings.encoder)
    new = NewRows.open(model, settings.target)
    wanted = (
        None if listed is None else [each.strip() for each in listed.split(",") if each.strip()]
    )
    found = list(islice(_explained(model, new, wanted), FIRST_ROWS if wanted is None else None))
    if wanted is not None:
        if lost := sorted(set(wanted) - {row["id"] for row in found}):
            raise InputError(f"{new.table.path} has no row with the id {listing(lost)}.")
        found.sort(key=lambda row: wanted.index(row["id"]))
    return json.dumps(found, indent=2) if as_json else "\n".join(map(_line, found))
