"""A run's summary in plain words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from dtl.report.links import WORDS, link_lines, resting_line, untestable
from dtl.report.measures import Measure, measure_of

if TYPE_CHECKING:
    import pandas as pd

SHOWN_CLASSES, SHOWN_FEATURES = 40, 6
MANY_NOVEL = 0.05  # of the rows


class Account(NamedTuple):
    headline: str
    evidence: list[str]
    estimate: str | None
    advice: str
    cautions: list[str]  # how the target is unlike the evidence, and what to do about it
    accepted: str | None
    poor: bool


_HEADLINES = {
    "passes": "The {link} the {labels} across far better than chance would.",
    "link_fails_test": "The {link} no more across than chance would. Do not use the predictions.",
    "source_uninformative": (
        "The source's features do not predict its own labels, so there is nothing to transfer."
    ),
    "no_better_than_largest_class": "The transfer does no better than {constant}.",
    "target_labels_suffice": "The target's own labels work, and the source is not shown to add.",
}
_POOR = "The {link} the {labels} across, but the result is poor: expect many errors."
_MAYBE_POOR = "The {link} the {labels} across, but the result may be poor: check it before use."
_UNTESTED = "Too few columns are linked for a test, so the predictions are unchecked."
_ONLY_DOUBTED = (
    "Target {name} cannot be estimated from rows that were chosen for their doubt, as those of "
    "pair_next.csv are. Fill in check_next.csv and give it with --labels, to get an estimate."
)
_TOO_FAR = "The values lie so far from the source's labels that they may be worse than their mean."
_TOO_FAR_ADVICE = (
    "That may be a true difference, or an offset between the tables. Label ten rows of "
    "check_next.csv and give it with --labels, or pair some rows."
)
_OVERRULED = (
    "The target's labels contradict what the pairs say, so the values are fitted to those labels. "
    "Check that both tables' labels have one unit, and label more target rows."
)
_BACKING = {
    "labels": "Held-out true labels back the threshold.",
    "few labels": "Too few true labels back the threshold, so check a sample of those rows.",
    "agreement": "Only agreement with the source model backs the threshold, so check a sample.",
}
_ADVICE = {
    "passes": (
        "Label the rows in check_next.csv and score them with `dtl evaluate`. To improve the "
        "result, fill in labels in pair_next.csv and run again."
    ),
    "source_uninformative": "Check the source's labels and columns, or label more of its rows.",
    "no_better_than_largest_class": "Pair or label more rows, such as those in pair_next.csv.",
    "target_labels_suffice": (
        "The predictions are usable. To improve them, label more "
        "target rows, such as those in pair_next.csv."
    ),
}


def _held_out_line(held_out: Mapping[str, Any], measure: Measure) -> str:
    truth = (
        "their labels" if held_out["with_true_label"] == held_out["rows"] else "the source model"
    )
    if 0 < held_out["with_true_label"] < held_out["rows"]:
        truth = "their labels or the source model"
    own, keys, spell = held_out["target_only"], measure.keys, measure.spell
    value, constant = spell(held_out[keys.held_out]), spell(held_out[keys.constant])
    line = measure.held_out.format(
        rows=held_out["rows"], truth=truth, value=value, constant=constant
    )
    return line + ("." if own is None else f", and the target's own labels reach {spell(own)}.")


def _estimate_line(grounds: Mapping[str, Any], measure: Measure) -> str | None:
    name = measure.name
    if not (estimate := grounds[measure.keys.estimate]):
        if grounds.get("only_doubted_labels"):
            return _ONLY_DOUBTED.format(name=name)
        if grounds["reason"] != "passes":
            return None
        if grounds["link"].get("off_topic"):
            return f"Target {name} cannot be estimated from a corpus that is so unlike the target."
        unchecked = " No target row has checked the intervals either." if measure.falls else ""
        return f"Target {name} cannot be estimated without pairs or target labels.{unchecked}"
    held_out = grounds["held_out"]
    caveat = (
        "It rests on held-out true labels."
        if held_out["with_true_label"] == held_out["rows"]
        else "It rests on agreement with the source model, which only true labels can confirm."
    )
    value, low, high = (measure.spell(estimate[key]) for key in ("value", "low", "high"))
    return f"Estimated target {name}: {value} ({low} to {high}). {caveat}"


def _cautions(grounds: Mapping[str, Any], n_rows: int) -> list[str]:
    cautions, shift = [], grounds.get("shift")
    if shift and shift["material"]:
        shares = sorted(grounds["target_shares"].items(), key=lambda each: -each[1])
        largest = ", ".join(f"{name!r} {share:.0%}" for name, share in shares[:3])
        cautions.append(
            f"The target's classes are mixed unlike those of the {shift['against']}: its largest "
            f"seem to be {largest}. The predictions allow for that. If you know the shares, give "
            "them as `prior`; and take new pairs or labels from the target's own rows."
        )
    if grounds.get("labels_overrule"):
        cautions.append(_OVERRULED)
    if (novel := grounds.get("novel_rows", 0)) >= MANY_NOVEL * n_rows:
        cautions.append(
            f"{novel / n_rows:.0%} of the target's rows are unlike any that the labels reach, and "
            "the estimate may not hold for them. Look at the rows of high `novelty`, and pair or "
            "label some of them."
        )
    return cautions


def _accepted_line(grounds: Mapping[str, Any]) -> str | None:
    if not (precision := grounds.get("precision")):
        return None
    asked = f"at a precision of {100 * precision['asked']:g}%"
    if grounds.get("only_doubted_labels"):
        return f"No row is accepted {asked}: that too needs labels from check_next.csv."
    if precision["backed_by"] is None:
        return (
            f"No row is accepted {asked}: that needs pairs or target labels that pass their test."
        )
    return (
        f"{precision['accepted_share']:.0%} of the unlabelled rows are accepted {asked}. "
        + _BACKING[precision["backed_by"]]
    )


def account(summary: Mapping[str, Any]) -> Account:
    """Explain the `evidence` of a summary. That of an earlier release lacks some keys."""
    grounds = summary["evidence"]
    reason, link = grounds["reason"], grounds["link"]
    keys = (measure := measure_of(summary)).keys
    in_source = (measure.spell(grounds[key]) for key in (keys.source, keys.source_constant))
    evidence = [*link_lines(grounds), measure.source.format(*in_source)]
    if grounds["held_out"]:
        evidence.append(_held_out_line(grounds["held_out"], measure))
    if summary["verdict"] == "unreliable" and (resting := resting_line(grounds)):
        evidence.append(resting)
    words = WORDS[link["test"]]
    headline = _HEADLINES[reason]
    if reason == "link_fails_test" and untestable({**link, "name": link["test"]}):
        headline = _UNTESTED
    advice = words.advice if reason == "link_fails_test" else _ADVICE[reason]
    if reason == "no_better_than_largest_class" and grounds.get("too_far"):
        headline, advice = _TOO_FAR, _TOO_FAR_ADVICE
    if poor := reason == "passes" and grounds.get("poor", False):
        headline = _POOR if grounds[keys.estimate] else _MAYBE_POOR
    usable = summary["verdict"] != "unreliable"
    return Account(
        headline.format(link=words.carry, labels=measure.labels, constant=measure.constant),
        evidence,
        _estimate_line(grounds, measure),
        advice,
        _cautions(grounds, summary["target"]["rows"]) if usable else [],
        _accepted_line(grounds),
        poor,
    )


def describe(summary: Mapping[str, Any], out: str) -> str:
    """Return what a finished run prints, the verdict first."""
    told, target = account(summary), summary["target"]
    unsupported = summary["unsupported_rows"]
    done = "classified" if summary.get("task", "classes") == "classes" else "predicted"
    lines = [
        f"Verdict: {summary['verdict']}. {told.headline}",
        *(f"  - {line}" for line in told.evidence),
        *filter(None, [told.estimate, told.accepted]),
        *(f"Note: {line}" for line in told.cautions),
        f"Next: {told.advice}",
        "",
        f"{target['rows']:,} target rows were {done} in {summary['seconds']:.0f} s"
        + (f"; no evidence reaches {unsupported:,} of them." if unsupported else "."),
        f"See predictions.parquet and report.html in {out}",
    ]
    return "\n".join(lines)


def describe_screening(features: "pd.DataFrame", out: str) -> str:
    """Return the best features of the first classes, and where the rest are."""
    best = features[features["score"] > 0].groupby("class")["feature"]
    lines = [f"{name}: {', '.join(words.iloc[:SHOWN_FEATURES])}" for name, words in best]
    return "\n".join(
        [*lines[:SHOWN_CLASSES], "", f"{len(features):,} features: {out}/features.csv"]
    )
