"""The account of the columns in a few lines, for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from dtl.inputs.columns.names import quoted
from dtl.inputs.links.dictionary import COLUMNS

MOST_NAMED = 4  # the most columns of one source that are named
Entry = Mapping[str, Any]


def linked_sources(grounds: Mapping[str, Any]) -> dict[str, list[Entry]]:
    """Return the entries of each source that has a linked column."""
    by_source: dict[str, list[Entry]] = {}
    for entry in grounds["columns"]:
        by_source.setdefault(entry["source_table"], []).append(entry)
    return {
        source: entries
        for source, entries in by_source.items()
        if any(each["use"] in ("linked", "rescaled") for each in entries)
    }


def _troubles(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that need the user's attention, among the important columns.

    A column is important if it has at least half of the mean importance.
    """
    n_columns = sum(each["count"] for each in entries if each["source"] or not each["target"])
    return [
        each
        for each in entries
        if (each["use"] != "linked" or each["mend"])
        and 2 * n_columns * (each["importance"] or 0) >= 1
    ]


def _source_notes(entries: Sequence[Entry]) -> list[tuple[str, Sequence[str]]]:
    """Return the notes on one source's columns, each with any dictionary lines that it suggests."""
    notes: list[tuple[str, Sequence[str]]] = []
    troubles = _troubles(entries)
    n_linked, n_rescaled = (
        sum(each["count"] for each in entries if each["use"] == use)
        for use in ("linked", "rescaled")
    )
    if n_rescaled > MOST_NAMED or not n_linked:
        which = f"Every column was rescaled, all {n_rescaled:,} that are linked"
        if n_linked:
            which = f"{n_rescaled:,} of the {n_rescaled + n_linked:,} linked columns were rescaled"
        text = (
            f"{which}: their values differ between the tables, so each was given the source's mean "
            "and spread. Check that both tables measure the same quantities, in the same units."
        )
        notes.append((text, ()))
        troubles = [each for each in troubles if each["use"] != "rescaled" or each["dictionary"]]
    for each in troubles[:MOST_NAMED]:
        text = f"{quoted(each['source'])} is {each['use']}. {each['reason']} {each['mend'] or ''}"
        notes.append((text.rstrip(), each["dictionary"]))
    if more := len(troubles[MOST_NAMED:]):
        notes.append((f"The report lists {more:,} more columns to check.", ()))
    return notes


def column_lines(grounds: Mapping[str, Any]) -> list[str]:
    """Return lines on the important columns that need a look, and then the dictionary to paste.

    A source whose linked columns have no weight in the predictions gets none.
    """
    lines: list[str] = []
    used = {b["source"] for b in grounds["bridges"] if b["name"] == "columns" and b["weight"]}
    for source, entries in linked_sources(grounds).items():
        if notes := _source_notes(entries) if source in used else []:
            lines.append(f"Columns of {source}:" if grounds["sources"][1:] else "Columns:")
            lines += [f"  - {text}" for text, _ in notes]
        if dictionary := [line for _, own in notes for line in own]:
            lines.append("  Correct these lines, save them, and give the file as --dictionary:")
            lines += [f"    {line}" for line in (",".join(COLUMNS), *dictionary)]
    return lines
