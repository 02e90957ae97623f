"""What `dtl map` prints."""

from collections.abc import Mapping
from typing import Any

_PAIR = (
    "Embed the first 30 things in embed_next.csv with the target's model too. Add them to the "
    "target and to --pairs, and run again."
)
_HEADLINES = {
    ("pairs", "reliable"): "Held-out pairs show that the map keeps rows near their neighbours.",
    ("pairs", "unchecked"): "The pairs are too few to show whether the map is good enough.",
    ("pairs", "unreliable"): "The map finds few true neighbours of held-out pairs. Do not use it.",
    ("shape", "unchecked"): "The tables match in shape, but more pairs are needed to test the map.",
    ("shape", "unreliable"): "No map was found that does better than chance. Do not use it.",
}
_ADVICE = {
    ("pairs", "reliable"): "Use the mapped rows. To improve them, pair those in embed_next.csv.",
    ("pairs", "unreliable"): "Check that each pair's two ids name the same thing.",
}


def describe_map(summary: Mapping[str, Any], out: str) -> str:
    """Return the verdict of a finished map, its evidence, and what to do next."""
    evidence, verdict = summary["evidence"], summary["verdict"]
    case, lines = (evidence["basis"], verdict), []
    if found := evidence["neighbours_found"]:
        lines += [
            f"Among {found['among']:,} mapped rows, a query finds {found['value']:.0%} of its 10 "
            f"true neighbours, with a 95% interval from {found['low']:.0%} to {found['high']:.0%}.",
            f"On {evidence['pairs']:,} pairs, the best method was the {evidence['method']}.",
        ]
    elif (link := evidence["link"])["objection"]:
        lines.append(link["objection"])
    else:
        lines.append(
            f"Two independent searches put {link['agreement']:.0%} of the rows in the same place, "
            "and over half is needed. That assumes that both tables hold much the same things."
        )
    is_poor = evidence["poor"] and verdict != "unreliable"
    return "\n".join(
        [
            f"Verdict: {verdict}. {_HEADLINES[case]}{' The result is poor.' * is_poor}",
            *(f"  - {line}" for line in lines),
            f"Next: {_ADVICE.get(case, _PAIR)}",
            "",
            f"{summary['source']['rows']:,} rows were mapped in {summary['seconds']:.0f} s.",
            f"See mapped.parquet in {out}",
        ]
    )
