"""A model's watch over the new rows that it is given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from dtl.constants import MATERIAL, SIGNIFICANCE
from dtl.inputs.columns.names import listing
from dtl.labels import Answers
from dtl.model.model import Model
from dtl.model.watch import Profile, differences, profile_of
from dtl.spaces.codebook import RowBlock, rows_of
from dtl.spaces.rows import Rows, Schema

Profiles = Mapping[str, Profile]  # by batch; "" for the rows of none that the model knows


def profiles_of(model: Model, block: RowBlock, answers: Answers) -> Profiles:
    return {
        name: profile_of(rows_of(block, rows), answers.where(rows), model.codebook, own.pattern)
        for name, own, rows in model.by_batch(block.get("batches"), block["n_rows"])
        if own.profile
    }


def added(ours: Profiles, theirs: Profiles) -> Profiles:
    both = {name: own.plus(theirs[name]) for name, own in ours.items() if name in theirs}
    return {**ours, **theirs, **both}


def alarms(
    model: Model, profiles: Profiles, spared: Sequence[str] = (), level: float = SIGNIFICANCE
) -> list[str]:
    """Return why the verdict may not speak for these rows. The `spared` columns are no reason."""
    found, codebook = [], model.codebook
    is_spared = np.isin(np.r_[codebook.numbers, codebook.categories], spared)
    for name, profile in profiles.items():
        own = model.batches.get(name, model)
        assert own.profile
        # Columns that are filled in would distort the pattern, so that is then not compared.
        pattern = None if spared else own.pattern
        numbers, empty = (
            each._replace(counts=each.counts * ~is_spared[: len(each.counts)])
            for each in (profile.numbers, profile.empty)
        )
        profile = profile._replace(numbers=numbers, empty=empty)
        lines = differences(profile, own.profile, codebook, pattern, model.task.names, level)
        found += [f"In the batch {name!r}: {line}" if name else line for line in lines]
    return found


def can_spare(model: Model, lacking: Sequence[str]) -> bool:
    """Return whether the model can do without these columns, as they count for little in it.

    They must also be few. Beside a text they may be many, if together they count for less than
    its strongest word.
    """
    codebook, names = model.codebook, np.r_[model.codebook.numbers, model.codebook.categories]
    if model.importance is None or not set(lacking) <= set(names):
        return False
    of_columns, of_words = np.split(model.importance, [len(codebook.owners)])
    weight = of_columns[np.isin(names, lacking)[codebook.owners]].sum()
    are_few = len(lacking) <= MATERIAL * len(names) or weight < of_words.max(initial=0)
    return bool(are_few and weight <= MATERIAL)


def extreme_cells(model: Model, rows: Rows) -> Counter[str]:
    """Return how many values of each column are too extreme to be scored as they are."""
    if not len(names := model.codebook.numbers):
        return Counter()
    counts = model.codebook.ordinary.counts(rows["numbers"])
    return Counter({names[column]: int(counts[column]) for column in np.flatnonzero(counts)})


def extremes_note(cells: Counter[str]) -> str:
    return (
        f"{cells.total():,} of the values in {listing(list(cells))} lie far outside what the model "
        "has seen, and were scored as if they were less extreme. Do not rely on those rows. If "
        "such a value stands for a missing one, leave the cell empty."
    )


def spared_note(lacking: Sequence[str]) -> str:
    return f"The rows lack {listing(lacking)}, which count for little, and are taken as missing."


def widened(rows: Rows, schema: Schema, whole: Schema) -> Rows:
    """Return rows that have the `schema` with the columns of `whole`. Any they lack is empty."""
    cells: Any = dict(rows)
    n_rows = cells.get("n_rows") or next(iter(cells.values())).shape[0]
    for key, blank in (("numbers", np.nan), ("categories", "")):
        own, wanted = getattr(schema, key), getattr(whole, key)
        if own == wanted:
            continue
        held = cells.get(key, np.zeros((n_rows, 0), float if key == "numbers" else object))
        empty = np.full((n_rows, 1), blank, held.dtype)
        held = sp.hstack([held, empty], "csr") if sp.issparse(held) else np.hstack([held, empty])
        places = {name: i for i, name in enumerate(own)}
        cells[key] = held[:, [places.get(name, len(own)) for name in wanted]]
    return cells
