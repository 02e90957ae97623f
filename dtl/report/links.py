"""The bridges of a run's summary, in plain words."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class _Words(NamedTuple):
    title: str
    carry: str  # the subject and verb of a headline
    test: str
    advice: str  # where it fails its test


_PAIR_SOME = "Pair or label some rows, such as those in pair_next.csv"
_BY_COHERENCE = "a text's parts agree by {statistic:.2f}, where chance reaches {null_99:.2f}"
WORDS = {
    "pairs": _Words(
        "Pairs",
        "pairs carry",
        "{pairs:,} pairs: held-out correlation {statistic:.2f}, where shuffled pairs reach "
        "{null_99:.2f}",
        "Check that each pair shows the same thing in both tables. If so, there are too few: pair "
        "more rows, such as those in pair_next.csv.",
    ),
    "columns": _Words(
        "Shared columns",
        "shared columns carry",
        "{matches:,} linked columns or levels: their correlations agree by {statistic:.2f} between "
        "the tables, where shuffled links reach {null_99:.2f}",
        "Check that the linked columns in analogy.csv mean the same, and link more with "
        f"--dictionary. {_PAIR_SOME}, to test them.",
    ),
    "spellings": _Words(
        "Shared spellings",
        "shared spellings carry",
        "{matches:,} shared character n-grams: " + _BY_COHERENCE,
        f"Too little is shared. Give --encoder, --parallel or --dictionary. {_PAIR_SOME}.",
    ),
    "encoder": _Words(
        "Encoder",
        "encoder carries",
        "The encoder: " + _BY_COHERENCE,
        f"The encoder may not know one of the languages. Try another. {_PAIR_SOME}.",
    ),
    "analogy": _Words(
        "Matched features",
        "matched features carry",
        "{matches:,} matched features, against unrelated structure",
        "The two tables' features do not mirror each other closely enough. Pair some rows, such "
        "as those in pair_next.csv, and give them with --pairs; or label a few of each class.",
    ),
}
OWN_TITLE = "The target's own labels"
FEWEST_TESTED = 5  # links; fewer cannot be shuffled in 100 ways


def bridges_of(grounds: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The summary of an earlier release has only its one link."""
    link = grounds["link"]
    only = {**link, "name": link["test"], "passed": link["p_value"] <= link["alpha"]}
    return grounds.get("bridges") or [only]


def title(bridge: Mapping[str, Any]) -> str:
    return WORDS[bridge["name"]].title if bridge["name"] in WORDS else OWN_TITLE


def untestable(bridge: Mapping[str, Any]) -> bool:
    return bridge["name"] == "columns" and bridge["matches"] < FEWEST_TESTED


def outcome_line(bridge: Mapping[str, Any], alpha: float) -> str:
    if bridge["name"] not in WORDS:
        state = "each checked on the others" if bridge["passed"] else "too few to be checked alone"
        return f"{bridge['rows']:,} target labels, {state}."
    if untestable(bridge):
        return f"Linked columns or levels: {bridge['matches']}, which is too few for a test."
    outcome = f"p = {bridge['p_value']:.2g}; it must be at most {alpha}"
    faint = (
        ", but that is too faint to trust"
        if bridge["p_value"] <= alpha and not bridge["passed"]
        else ""
    )
    return f"{WORDS[bridge['name']].test.format(**bridge)} ({outcome}){faint}."


def link_lines(grounds: Mapping[str, Any]) -> list[str]:
    """Return a line for the deciding link, and for each other one that counts."""
    link = grounds["link"]
    lines = []
    for bridge in bridges_of(grounds):
        if bridge["name"] == link["test"] or (bridge["name"] in WORDS and bridge["weight"]):
            lines.append(outcome_line(bridge, link["alpha"]))
    if dictionary := grounds.get("dictionary"):
        used, entries = dictionary["used"], dictionary["entries"]
        lines.append(
            f"Of the dictionary's {entries:,} entries, the tables have {used:,} and lack "
            f"{entries - used:,}."
        )
    return lines


def resting_line(grounds: Mapping[str, Any]) -> str | None:
    """Say what the predictions of an unreliable run rest on."""
    if "bridges" not in grounds:
        ignored = "fallback_analogy_p_value" in grounds
        return (
            "The predictions ignore the pairs, and rest on matched features." if ignored else None
        )
    used = [each for each in grounds["bridges"] if each["weight"]]
    parts = [f"{title(each).lower()} ({each['weight']:.0%})" for each in used]
    ignored = grounds["link"]["test"] == "pairs" and all(each["name"] != "pairs" for each in used)
    verb = "ignore the pairs, and rest" if ignored else "rest"
    return f"The predictions {verb} on {' and '.join(parts)}."
