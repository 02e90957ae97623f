"""The bridges of a run's summary, in plain words."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from dtl.constants import LEAST_COVERED


class _Words(NamedTuple):
    title: str
    carry: str  # the subject and verb of a headline
    test: str  # a template for the result of its test
    advice: str  # what to do if it fails its test


_PAIR_SOME = "Pair or label some rows, such as those in pair_next.csv"
WORDS = {
    "pairs": _Words(
        "Pairs",
        "pairs carry",
        "{pairs:,} pairs: held-out correlation {statistic:.2f}, where shuffled pairs reach "
        "{null_99:.2f}",
        "Check that each pair shows the same thing in both tables. If so, there are too few pairs: "
        "pair more rows, such as those in pair_next.csv.",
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
        "{matches:,} shared character n-grams: a text's words agree by {statistic:.2f}, where "
        "chance reaches {null_99:.2f}",
        f"Too few spellings are shared. Give --encoder, --parallel or --dictionary. {_PAIR_SOME}.",
    ),
    "encoder": _Words(
        "Encoder",
        "encoder carries",
        "The two tables' embeddings have a similarity of {statistic:.2f} in how they spread, where "
        "chance reaches {null_99:.2f}",
        f"The encoder may not know one of the languages. Try another. {_PAIR_SOME}.",
    ),
    "analogy": _Words(
        "Matched features",
        "matched features carry",
        "{matches:,} matched features, tested against matches between unrelated tables",
        "The two tables' features do not mirror each other closely enough. Pair some rows, such "
        "as those in pair_next.csv, and give them with --pairs; or label a few dozen.",
    ),
    "shape": _Words(
        "Shape",
        "tables' common shape carries",
        "The target was rotated onto the source: independent searches agree on {statistic:.0%} of "
        "the rows, and over half is needed",
        f"The two tables are not alike enough in shape. {_PAIR_SOME}.",
    ),
    "labels": _Words(
        "The target's own labels",
        "target's labels carry",
        "{rows:,} target labels, each predicted from the others",
        "Label more target rows, such as those in pair_next.csv.",
    ),
}
FEWEST_TESTED = 5  # links; fewer cannot be shuffled in 100 ways


def words_for(name: str) -> _Words:
    """Return the wording for a bridge. One that `WORDS` lacks gets general wording."""
    usual = _Words(
        name.capitalize(), f"bridge `{name}` carries", f"The test of `{name}`", f"{_PAIR_SOME}."
    )
    return WORDS.get(name, usual)


def title(bridge: Mapping[str, Any]) -> str:
    return words_for(bridge["name"]).title


def standing(bridge: Mapping[str, Any]) -> str:
    """Return how the bridge's test came out, in a word."""
    return "passes" if bridge["passed"] else "fails" if bridge["refuted"] else "undecided"


def is_foreign(bridge: Mapping[str, Any]) -> bool:
    """Return whether a corpus has too few of the tables' words to be in their languages."""
    return bool(bridge.get("covered", 1) <= LEAST_COVERED)


def outcome_line(bridge: Mapping[str, Any], alpha: float) -> str:
    """Return the result of a bridge's test in a sentence or two. `alpha` is the test's level."""
    if bridge["objection"]:
        return str(bridge["objection"])
    if bridge.get("alike"):
        return f"{bridge['matches']:,} linked columns or levels, whose patterns agree."
    if bridge["name"] == "columns" and bridge["matches"] < FEWEST_TESTED:
        return f"Linked columns or levels: {bridge['matches']}, which is too few for a test."
    if "overlap" in bridge:
        return "{matches:,} numbered columns, whose rows overlap by {overlap:.0%}.".format(**bridge)
    found = words_for(bridge["name"]).test.format_map(defaultdict(int, bridge))
    if (p_value := bridge["p_value"]) is None:
        return f"{found}."
    if standing(bridge) == "undecided":
        return f"{found} (p = {p_value:.2g}). The test has too little to go on, either way."
    return f"{found} (p = {p_value:.2g}; it must be at most {alpha})."


def link_lines(grounds: Mapping[str, Any]) -> list[str]:
    """Return a line for the link that decides the verdict, and each other that has weight.

    The target's own labels get a line only if they decide. A last line counts the entries of any
    dictionary.
    """
    link, several, lines = grounds["link"], len(grounds["sources"]) > 1, []
    for bridge in grounds["bridges"]:
        deciding = (bridge["name"], bridge["p_value"]) == (link["test"], link["p_value"])
        if deciding or (bridge["name"] != "labels" and bridge["weight"]):
            line = outcome_line(bridge, link["alpha"])
            if several and bridge["source"]:
                line = f"{bridge['source']} ({bridge['weight']:.0%}): {line}"
            lines.append(line)
    if dictionary := grounds["dictionary"]:
        used, entries = dictionary["used"], dictionary["entries"]
        lines.append(
            f"Of the dictionary's {entries:,} entries, the tables have {used:,} and lack "
            f"{entries - used:,}."
        )
    return lines


def resting_line(grounds: Mapping[str, Any]) -> str:
    """Return a sentence on which bridges the predictions of an unreliable run rest on."""
    used = [each for each in grounds["bridges"] if each["weight"]]
    parts = [f"{title(each).lower()} ({each['weight']:.0%})" for each in used]
    ignored = grounds["link"]["test"] == "pairs" and all(each["name"] != "pairs" for each in used)
    verb = "ignore the pairs, and rest" if ignored else "rest"
    return f"The predictions {verb} on {' and '.join(parts)}."
