"""Sentences on how the target's predictions would differ under each plausible link."""

from collections.abc import Mapping, Sequence
from typing import Any

from dtl.constants import MATERIAL
from dtl.inputs.columns.names import quoted
from dtl.report.links import words_for
from dtl.report.measures import amount

Alternative = Mapping[str, Any]

MOST_TOLD = 3
_SHIFTS = {
    "as they are": "the columns are measured alike",
    "rescaled": "the difference between the tables is an artefact",
    "rescaled for the mix": "the difference between the tables is partly real, partly an artefact",
}
_CONSEQUENCES = {
    "classes": "{:.0%} of the rows are {}, and {:.0%} of all rows would change class",
    "tags": "{:.0%} of the rows have {}, and {:.0%} of all predicted tags would change",
}
_UPSIDE_DOWN = "rescaled and turned over"
_REVERSED = ", with codes reversed"
_SET_SHIFT = (
    "If you know the answer, set `shift=population` for columns that are measured alike, or "
    "`shift=instrument` for an artefact."
)


def condition(alternative: Alternative, several_sources: bool) -> str:
    """Return the clause that is true if this link is the right one, to follow "If"."""
    variant = alternative["variant"]
    clause = _SHIFTS.get(shift := variant.removesuffix(_REVERSED))
    if shift == _UPSIDE_DOWN:
        clause = "every column runs the other way, so that high and low answers swap"
    elif clause is None:
        clause = f"the {words_for(alternative['bridge']).carry} the labels across"
    if shift != variant:
        clause += " and some two-valued columns are coded the other way round"
    if several_sources and alternative["bridge"] != "labels":
        return f"the target is like {quoted(alternative['source'])} and {clause}"
    return clause


def _most_disputed(alternatives: Sequence[Alternative]) -> str:
    """Return the class or tag whose share of the target varies most among the alternatives."""
    shares = [each["target_shares"] for each in alternatives]
    return str(max(shares[0], key=lambda k: max(s[k] for s in shares) - min(s[k] for s in shares)))


def consequences(alternatives: Sequence[Alternative], summary: Mapping[str, Any]) -> list[str]:
    """Return a clause for each alternative, which says what the answers would be under it."""
    if summary["task"] == "number":
        column = summary.get("settings", {}).get("source", {}).get("label_column")
        name = "value" if column in (None, "label") else column
        return [f"the mean {name} is {amount(each['target_mean'])}" for each in alternatives]
    name, clause = _most_disputed(alternatives), _CONSEQUENCES[summary["task"]]
    return [
        clause.format(each["target_shares"][name], quoted(name), each["disagreement"])
        for each in alternatives
    ]


def undecided_lines(summary: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each of a few links that disagree, and then how to decide among them.

    There are none if the links agree. Nor are there any for a run with batches, because each batch
    has its own weights for the links.
    """
    grounds, by_condition = summary["evidence"], dict[str, Alternative]()
    for rank, each in enumerate(grounds["alternatives"]):
        if rank == 0 or each["from_likeliest"] > MATERIAL:
            by_condition.setdefault(condition(each, len(grounds["sources"]) > 1), each)
    told = list(by_condition.values())
    if len(told) < 2 or grounds["batches"]:
        return []
    # The alternative that differs most from the likeliest is always listed, however unlikely it is.
    farthest = max(told, key=lambda each: each["from_likeliest"])
    others = [each for each in told if each is not farthest]
    kept = [*others[: MOST_TOLD - 1], farthest]
    lines = [
        f"If {condition(each, len(grounds['sources']) > 1)}, {clause}."
        for each, clause in zip(kept, consequences(kept, summary), strict=True)
    ]
    more = "more " if summary["target"]["labelled_rows"] else ""
    lines.append(f"About ten {more}labels, on the first rows of pair_next.csv, will decide.")
    if len({each["variant"].removesuffix(_REVERSED) for each in kept} & set(_SHIFTS)) > 1:
        lines.append(_SET_SHIFT)
    return lines
