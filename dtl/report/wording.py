"""A run's summary in plain words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from dtl.constants import MATERIAL, ROW_COVERAGE
from dtl.inputs.columns.names import listing
from dtl.report.columns import column_lines
from dtl.report.links import is_foreign, link_lines, resting_line, untestable, words_for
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
    checked: bool  # on true labels of random rows
    batches: list[str]
    changes: str | None


_HEADLINES = {
    "passes": "The {link} the {labels} across, and the result is expected to be good.",
    "too_few_target_rows": "Nothing speaks against the transfer, but too few rows speak for it.",
    "link_fails_test": "The {link} no more across than chance would. Do not use the predictions.",
    "source_uninformative": (
        "The source's features do not predict its own labels, so there is nothing to transfer."
    ),
    "no_better_than_largest_class": "The transfer does no better than {constant}.",
    "target_labels_suffice": "The target's own labels work, and the source is not shown to add.",
}
_CHECKED = "The {link} the {labels} across, and a check on {rows:,} true labels bears that out."
_WAS_CHECKED = "That was checked on {:,} true labels."
_POOR = "The {link} the {labels} across, but the result is poor: expect many errors."
_UNTESTED = "Too few columns are linked for a test, so the predictions are unchecked."
_TOO_FEW = "The target's labels outweigh the source, but are too few to show that they work."
_FOREIGN = "The corpus is not in the tables' languages. Do not use the predictions."
_FOREIGN_ADVICE = "Give --parallel the source's file first, and check the language of each."
_OVERRULED = (
    "The target's labels contradict what the pairs say, so only those labels judge and weigh. "
    "Check the pairs, and that both tables' labels mean the same. Label more target rows."
)
_SAME_MIX = (
    "Matching by shape assumes that both tables hold much the same mix of things. If one has "
    "only some of the classes, rows may be matched to others: give `classes`, or some pairs."
)
_BASES = {
    "check": "It rests on the filled rows of check_next.csv.",
    "labels": "It rests on held-out true labels.",
    "agreement": "It rests on agreement with the source model, which only true labels can confirm.",
    "expectation": "No target row has checked it: it rests on the source's rows and the shift.",
}
_CHECK = "Fill in labels from the top of check_next.csv and run again, to check the result."
_IMPROVE = (
    "To improve it, fill in pair_next.csv: give that about twice as many labels as the check."
)
_ADVICE = {
    "passes": f"{_CHECK} {_IMPROVE}",
    "too_few_target_rows": f"{_CHECK} {_IMPROVE}",
    "source_uninformative": "Check the source's labels and columns, or label more of its rows.",
    "no_better_than_largest_class": "Pair or label more rows, such as those in pair_next.csv.",
    "target_labels_suffice": f"The predictions are usable. {_CHECK} {_IMPROVE}",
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


def _spelt(estimate: Mapping[str, float] | None, measure: Measure) -> str:
    if not estimate:
        return "no estimate"
    value, low, high = (measure.spell(estimate[key]) for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _estimate_line(grounds: Mapping[str, Any], measure: Measure) -> str | None:
    if not (estimate := grounds[measure.keys.estimate]):
        return None
    return (
        f"Estimated target {measure.name}: {_spelt(estimate, measure)}. {_BASES[grounds['basis']]}"
    )


def _cautions(grounds: Mapping[str, Any], n_rows: int) -> list[str]:
    cautions, shift = [], grounds.get("shift")
    if shift and shift["material"]:
        shares = sorted(grounds["target_shares"].items(), key=lambda each: -each[1])
        largest = ", ".join(f"{name!r} {share:.0%}" for name, share in shares[:3])
        cautions.append(
            f"The target's classes are mixed unlike those of the {shift['against']}: its largest "
            f"seem to be {largest}. The predictions allow for that. If you know which occur, "
            "give `classes`, or their shares as `prior`."
        )
    if (reach := grounds["reach"]) is not None and reach < 1 - MATERIAL and not grounds["checked"]:
        cautions.append(
            f"The pairs or labels are no random sample: they stand for about {reach:.0%} of the "
            "target, and the estimate is wide for the rest. Take new ones from pair_next.csv."
        )
    if grounds["labels_overrule"]:
        cautions.append(_OVERRULED)
    if grounds["link"]["test"] == "shape" and grounds["basis"] == "expectation":
        cautions.append(_SAME_MIX)
    if (novel := grounds["novel_rows"]) >= MANY_NOVEL * n_rows:
        cautions.append(
            f"{novel / n_rows:.0%} of the target's rows are unlike any that the labels reach. "
            "Look at the rows of high `novelty`, and pair or label some of them."
        )
    return cautions


def _accepted_line(grounds: Mapping[str, Any]) -> str | None:
    if not (precision := grounds["precision"]):
        return None
    asked, backing = f"at a precision of {100 * precision['asked']:g}%", precision["backed_by"]
    if backing == "check":
        return _certified_line(precision, grounds["checked"], asked)
    if backing is None and not precision["accepted_share"]:
        return f"No row is accepted {asked}, as the transfer is unreliable."
    share = f"{precision['accepted_share']:.0%} of the unlabelled rows are accepted {asked}."
    return f"{share} That allows for the estimate's doubt. A check can guarantee it."


def _certified_line(precision: Mapping[str, Any], checked: Mapping[str, Any], asked: str) -> str:
    if checked["shows"] == "not_fair" and not precision["accepted_share"]:
        return f"No row is accepted {asked}, as the check rules out a fair result."
    needs = (
        f"A class needs at least {precision['rows_a_class']:,} rows or groups of check_next.csv "
        "that were predicted as it, and more if any is wrong or skipped."
    )
    if not (share := precision["accepted_share"]):
        return f"No row is accepted {asked}. {needs}"
    line = (
        f"{100 * share:.3g}% of the unlabelled rows are accepted {asked}. The check guarantees "
        f"that for each class, with {ROW_COVERAGE:.0%} confidence."
    )
    if lacking := [name for name, own in precision["thresholds"].items() if own is None]:
        line += f" No row of {listing(lacking)} is accepted. {needs}"
    return line


def _settling(checked: Mapping[str, Any]) -> str:
    if skipped := checked.get("skipped"):
        return (
            f"Fill in the {skipped:,} empty rows near the top of check_next.csv. They were skipped "
            "or added since, and until they are filled the bounds allow for the worst."
        )
    if (more := checked["rows_to_settle"]) == 0:
        return "The check settles the verdict. To improve the result, fill in pair_next.csv."
    if more is None:
        return "The result is too near a constant guess for a check to tell. Fill in pair_next.csv."
    return f"About {more:,} more rows of check_next.csv would settle the verdict."


def _rests_on_own_labels(grounds: Mapping[str, Any]) -> bool:
    """Whether they have taken the weight from a link that passed its test."""
    weighed = {each["name"] for each in grounds["bridges"] if each["weight"]}
    return weighed == {"labels"} and grounds["link"]["p_value"] <= grounds["link"]["alpha"]


def _headline_and_advice(summary: Mapping[str, Any], measure: Measure) -> tuple[str, str]:
    grounds = summary["evidence"]
    reason, link, checked = grounds["reason"], grounds["link"], grounds["checked"]
    if grounds["batches"]:  # the headline is the worst batch's
        checked = grounds["batches"][0]["checked"]
    confirmed = bool(checked) and checked.get("shows") == "beats_constant"
    words, headline = words_for(link["test"]), _HEADLINES[reason]
    advice = words.advice if reason == "link_fails_test" else _ADVICE[reason]
    if reason == "link_fails_test" and untestable({**link, "name": link["test"]}):
        headline = _UNTESTED
    elif reason == "link_fails_test" and _rests_on_own_labels(grounds):
        headline, advice = _TOO_FEW, words_for("labels").advice
    elif reason == "link_fails_test" and is_foreign(link):
        headline, advice = _FOREIGN, _FOREIGN_ADVICE
    elif reason == "passes" and (grounds["poor"] or confirmed):
        headline = _POOR if grounds["poor"] else _CHECKED
    if grounds["checked"] and (checked or {}).get("shows") != "not_fair":
        advice = _settling(grounds["checked"])
    names = {"link": words.carry, "labels": measure.labels, "constant": measure.constant}
    headline = headline.format(**names, rows=checked and checked["rows"])
    if checked and not (confirmed and reason == "passes"):
        n_rows, is_open = checked["rows"], checked.get("shows") == "too_few_rows"
        said = "A check on {:,} true labels cannot tell yet." if is_open else _WAS_CHECKED
        headline += " " + said.format(n_rows)
    if batches := grounds["batches"]:
        headline = f"In the worst of {len(batches)} batches, {batches[0]['name']!r}: {headline}"
    return headline, advice


def _changes_line(summary: Mapping[str, Any], measure: Measure) -> str | None:
    if not (before := summary["changes"]):
        return None
    now = _spelt(summary["evidence"][measure.keys.estimate], measure)
    return (
        f"Since the last run: {before['verdict']} at {_spelt(before['estimate'], measure)} became "
        f"{summary['verdict']} at {now}, and {before['changed_rows']:,} of {before['rows']:,} rows "
        "changed their answer."
    )


def account(summary: Mapping[str, Any]) -> Account:
    """Explain the `evidence` of a summary."""
    grounds, usable = summary["evidence"], summary["verdict"] != "unreliable"
    keys = (measure := measure_of(summary)).keys
    in_source = (measure.spell(grounds[key]) for key in (keys.source, keys.source_constant))
    evidence = [*link_lines(grounds), measure.source.format(*in_source)]
    if grounds["held_out"]:
        evidence.append(_held_out_line(grounds["held_out"], measure))
    if not usable and not grounds["batches"]:
        evidence.append(resting_line(grounds))
    headline, advice = _headline_and_advice(summary, measure)
    batches = [
        f"{each['name']!r}, {each['rows']:,} rows: {each['verdict']}"
        f"{' but poor' * (each['poor'] and each['verdict'] != 'unreliable')}, "
        + _spelt(each[keys.estimate], measure)
        for each in grounds["batches"]
    ]
    return Account(
        headline,
        evidence,
        _estimate_line(grounds, measure),
        advice,
        _cautions(grounds, summary["target"]["rows"]) if usable else [],
        _accepted_line(grounds),
        usable and grounds["poor"],
        bool(checked := grounds["checked"]) and checked.get("shows") != "too_few_rows",
        batches,
        _changes_line(summary, measure),
    )


def describe(summary: Mapping[str, Any], out: str) -> str:
    """Return what a finished run prints, the verdict first."""
    told, target = account(summary), summary["target"]
    unsupported, done = summary["unsupported_rows"], measure_of(summary).done
    lines = [
        f"Verdict: {summary['verdict']}. {told.headline}",
        *(f"  - {line}" for line in told.evidence),
        *(f"  Batch {line}" for line in told.batches),
        *filter(None, [told.estimate, told.accepted, told.changes]),
        *column_lines(summary["evidence"]),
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
