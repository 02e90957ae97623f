"""The summary of an earlier run folder, as today's format would hold it."""

from collections.abc import Mapping
from typing import Any

from dtl.constants import LEAST_COVERED

# The flags of format 2 that spoke against a link, as the sentences that took their place.
_OBJECTIONS = {
    "only_numbered": "The columns are only numbered alike, and their correlations differ.",
    "distorted": "The target cannot be turned onto the source: their clusters lie differently.",
}


def _bridges(evidence: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return a format 1 summary's bridges, with the keys of format 2.

    The first release listed none. It had only one link, and an analogy to fall back on.
    """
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
    added |= {"poor": False, "labels_overrule": False, "novel_rows": 0}
    added |= {"sources": [], "batches": []}
    kept = {key: value for key, value in evidence.items() if not key.startswith("fallback_")}
    return added | kept | {"basis": basis, "bridges": _bridges(evidence)}


def _from_format_1(summary: Mapping[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"task": "classes", "more_sources": [], "changes": None}
    return added | dict(summary) | {"evidence": _evidence(summary["evidence"])}


def _test(test: Mapping[str, Any], alpha: float) -> dict[str, Any]:
    """Return a link's test with the keys of format 3.

    Until format 3, every test that did not pass counted against its link, so it is `refuted`.
    """
    passed = test["passed"] if "passed" in test else test["p_value"] <= alpha
    objection = next((text for flag, text in _OBJECTIONS.items() if test.get(flag)), None)
    if test.get("covered", 1) <= LEAST_COVERED:
        objection = f"One half of the corpus has only {test['covered']:.0%} of its table's words."
    return {**test, "passed": passed, "refuted": not passed, "objection": objection}


def _from_format_2(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the summary in format 3. Its verdict is kept, even if no target row backed it."""
    evidence = {"alternatives": [], "columns": [], "shift_overruled": None, **summary["evidence"]}
    evidence |= {"by_cost": False, "estimated_cost": None, "rare_class": None}
    alpha = evidence["link"]["alpha"]
    link = evidence["link"] = _test(evidence["link"], alpha)
    if evidence["reason"] == "link_fails_test" and link["passed"]:
        link["objection"] = "The target's labels outweigh the source, and are too few to test."
    evidence["bridges"] = [_test(each, alpha) for each in evidence["bridges"]]
    added: dict[str, dict[str, Any]] = {
        "held_out": {"selected": 0},
        "checked": {"skipped": 0, "shows": None, "cost": None},
        "precision": {"thresholds": {}, "rows_a_class": None},
    }

    def completed(part: Mapping[str, Any]) -> dict[str, Any]:
        return {**part, **{key: added[key] | part[key] for key in added if part.get(key)}}

    evidence["batches"] = [
        completed({"checked": None, "estimated_cost": None, **each}) for each in evidence["batches"]
    ]
    return {**summary, "previous_model": None, "evidence": completed(evidence)}


def upgraded(version: int, summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the summary in today's format, with any earlier result that it holds."""
    found = dict(summary)
    if earlier := summary.get("earlier_result"):
        found["earlier_result"] = upgraded(version, earlier)
    if "evidence" in summary:
        for upgrade in (_from_format_1, _from_format_2)[version - 1 :]:
            found = upgrade(found)
    return found
