"""A corpus and a dictionary, as a Python caller gives them."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dtl.errors import InputError
from dtl.inputs.links.dictionary import ANALOGY_MARK, COLUMNS
from dtl.inputs.memory import HeldTable, held_table
from dtl.problem import Dictionary
from dtl.settings.tables import TableSettings


def corpus_halves(parallel: Any, tables: Sequence[HeldTable]) -> list[HeldTable]:
    """Return the source's and the target's half of a corpus, each read with its table's columns."""
    if parallel is None:
        return []
    if not isinstance(parallel, tuple | list) or len(parallel) != 2:
        raise InputError("Give a corpus as parallel=(X_source_rows, X_target_rows).")
    halves = []
    for side, (X, table) in enumerate(zip(parallel, tables, strict=True)):
        try:
            settings = TableSettings(units=dict(table.units))
            halves.append(held_table(X, "its table", table.schema, table.named, settings))
        except InputError as error:
            cause = str(error).partition(". ")[0]
            raise InputError(
                f"parallel[{side}] must have the {('source', 'target')[side]}'s features: {cause}."
            ) from None
    return halves


def given_dictionary(dictionary: Any) -> Dictionary | None:
    """Return the dictionary that a frame, a mapping or a list of pairs gives, or None for None."""
    if dictionary is None:
        return None
    columns = list(getattr(dictionary, "columns", ()))
    if columns:
        if lacking := [name for name in COLUMNS if name not in columns]:
            raise InputError(f"dictionary has no column {lacking[0]!r}.")
        entries = list(zip(*(dictionary[name] for name in COLUMNS), strict=True))
    else:
        entries = list(dictionary.items() if isinstance(dictionary, Mapping) else dictionary)
    if any(isinstance(each, str) or len(each) != 2 for each in entries):
        raise InputError("Give dictionary as pairs of names, such as [('dog', 'Hund')].")
    named = [
        (_name(left), _name(right))
        for left, right in entries
        if not (pd.isna(left) or pd.isna(right))
    ]
    if not named:
        raise InputError("dictionary has no entry with both a source and a target feature.")
    return Dictionary(named, ANALOGY_MARK in getattr(dictionary, "attrs", ()))


def _name(feature: Any) -> str:
    return unicodedata.normalize("NFC", str(feature)).strip()
