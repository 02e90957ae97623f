"""The summary of an earlier run folder, as today's format would hold it."""

from collections.abc import Mapping
from typing import Any


def _bridges(evidence: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The first release had only its one link, and an analogy to fall back on."""
    if "bridges" in evidence:
        return [{"source": "source", "p_value": None} | each for each in evidence["bridges"]]
    link, fallback = evidence["link"], evidence.get("fallback_analogy_p_value")
    usual = {"source": "source", "added": None}
    own = {**link, **usual, "name": link["test"], "passed": link["p_value"] <= link["alpha"]}
    if fallback is None:
        return [own | {"weight": 1.0}]
    analogy = {"name": "analogy", "passed": fallback <= link["alpha"], "p_value": fallback}
    return [own | {"weight": 0.0}, analogy | usual | {"weight": 1.0}]


def _evidence(evidence: Mapping[str, Any]) -> dict[str, Any]:
    held_out, basis = evidence["held_out"], "expectation"
    if held_out:
        basis = "labels" if held_out["with_true_label"] == held_out["rows"] else "agreement"
    added = dict.fromkeys(("checked", "dictionary", "precision", "reach", "retention"))
    added |= {
        "poor": False,
        "labels_overrule": False,
        "novel_rows": 0,
        "sources": [],
        "batches": [],
    }
    kept = {key: value for key, value in evidence.items() if not key.startswith("fallback_")}
    return added | kept | {"basis": basis, "bridges": _bridges(evidence)}


def from_format_1(summary: Mapping[str, Any]) -> dict[str, Any]:
    upgraded = dict(summary)
    if earlier := summary.get("earlier_result"):
        upgraded["earlier_result"] = from_format_1(earlier)
    if "evidence" not in summary:
        return upgraded
    added: dict[str, Any] = {"task": "classes", "more_sources": [], "changes": None}
    return added | upgraded | {"evidence": _evidence(summary["evidence"])}
