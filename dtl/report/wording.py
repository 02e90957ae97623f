"""A run's summary in plain words, for the terminal and the page alike."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from dtl.constants import MATERIAL, ROW_COVERAGE
from dtl.inputs.columns.names import listing
from dtl.report.alternatives import undecided_lines
from dtl.report.columns import column_lines
from dtl.report.decisions import previous_model_line, rare_class_lines
from dtl.report.links import is_foreign, link_lines, resting_line, words_for
from dtl.report.measures import Measure, deciding_measure, measure_of

if TYPE_CHECKING:
    import pandas as pd

SHOWN_CLASSES, SHOWN_FEATURES = 40, 6
MANY_NOVEL = 0.05  # the share of novel rows from which a caution is given


class Account(NamedTuple):
    """A run's result in sentences."""

    headline: str
    evidence: list[str]
    estimate: str | None
    is_range: bool  # whether the estimate is only a plausible range, and not a 95% interval
    undecided: list[str]  # what the links that disagree would predict, and how to decide
    advice: str
    cautions: list[str]  # how the target is unlike the evidence, and what to do about it
    accepted: str | None
    poor: bool
    batches: list[str]
    changes: list[str]  # comparisons with the last run, and with the previous model
    rare_class: list[str]


_HEADLINES = {
    "passes": "The {link} the {labels} across, {support}.",
    "ranks_rare_class": (
        "The probabilities single out the rare class, {support}. The labels are not shown to beat "
        "{constant}."
    ),
    "target_labels_suffice": (
        "The predictions beat {constant}, but the target's own labels do as well without a source."
    ),
    "too_few_target_rows": (
        "Nothing speaks against the transfer, but {few} that the {link} the {labels} across."
    ),
    "link_fails_test": "The {link} no more signal than chance would. Do not use the predictions.",
    "source_uninformative": (
        "The source's features do not predict its own labels, so there is nothing to transfer."
    ),
    "no_better_than_largest_class": (
        "The transfer does little or no better than {constant}. Do not use the predictions."
    ),
}
# A link that fails its test does not decide the verdict where the target has labels.
_DESPITE_LINK = {
    "passes": "The link fails its test, but the predictions beat {constant}, {support}.",
    "too_few_target_rows": (
        "The link fails its test, and the target's labels are too few to show that they work."
    ),
}
_SUPPORT = {
    "check": "and a check on {:,} true labels bears that out",
    "labels": "and held-out true labels bear that out",
    "agreement": "and held-out pairs bear that out",
    "expectation": "as far as can be told without target rows",
}
_FOREIGN = "The corpus is not in the tables' languages."
_FOREIGN_ADVICE = "Give --parallel the source's file first, and check the language of each."
_OVERRULED = (
    "The target's labels contradict what the pairs say, so the estimate goes by those labels. "
    "Check the pairs, and that both tables' labels mean the same. Label more target rows."
)
_SELECTED = (
    "The labels of {:,} rows do not look like a random sample, so they were treated as corrections "
    "or as examples of some classes only. They correct the predictions of similar rows, but do not "
    "affect the bridges' weights or the verdict. {overrule}"
)
_OVERRULE = "If they were drawn at random, fill in check_next.csv: a check overrules this."
_SAME_MIX = (
    "Matching by shape assumes that both tables hold much the same mix of things. If one has "
    "only some of the classes, rows may be matched to others: give `classes`, or some pairs."
)
_BASES = {
    "check": "It rests on the filled rows of check_next.csv.",
    "labels": "It rests on held-out true labels.",
    "agreement": "It rests on agreement with the source model, which only true labels can confirm.",
    "expectation": (
        "It is not measured on target rows, but expected from the source's own score and from how "
        "much the tables differ."
    ),
}
_CHECK = "fill in labels from the top of check_next.csv and run again."
_IMPROVE = "To improve them, label the first rows of pair_next.csv."
_ADVICE = {
    "passes": f"Use the predictions. To measure them more closely, {_CHECK} {_IMPROVE}",
    "ranks_rare_class": f"Use the probabilities, or set `costs` to favour that class. {_IMPROVE}",
    "target_labels_suffice": f"Use the predictions, with or without the source. {_IMPROVE}",
    "too_few_target_rows": f"Before you rely on the predictions, {_CHECK} {_IMPROVE}",
    "source_uninformative": "Check the source's labels and columns, or label more of its rows.",
    "no_better_than_largest_class": "Pair or label more rows, such as those in pair_next.csv.",
}
_PAGE = "The quickest way to label rows is in your browser: dtl label {run}"
_POOR_ADVICE = f"Do not rely on the predictions as they are. {_IMPROVE} To measure them, {_CHECK}"
# An estimator writes no sheets, so advice that names them is reworded for its user.
_WITHOUT_SHEETS = {
    _CHECK: "label a few dozen rows drawn at random, give those labels in `y`, and fit again.",
    _OVERRULE: "If they were drawn at random, the transfer is probably wrong.",
    "pair_next.csv": "`next_rows_`",
    "check_next.csv": "a job's check",
}


def _is_estimators(summary: Mapping[str, Any]) -> bool:
    """Return whether the summary comes from an estimator, and not from a job."""
    return "settings" in summary and "out" not in summary["settings"]


def _in_users_terms(text: str, summary: Mapping[str, Any]) -> str:
    """Return the text, reworded for an estimator's user if it names a job's sheets."""
    if _is_estimators(summary):
        for of_job, of_estimator in _WITHOUT_SHEETS.items():
            text = text.replace(of_job, of_estimator)
    return text


def _held_out_line(held_out: Mapping[str, Any], measure: Measure) -> str:
    n_labelled = held_out["with_true_label"]
    truth = "their labels or the source model" if n_labelled else "the source model"
    if n_labelled == held_out["rows"]:
        truth = "their labels"
    own, keys, spell = held_out["target_only"], measure.keys, measure.spell
    value, constant = spell(held_out[keys.held_out]), spell(held_out[keys.constant])
    line = measure.held_out.format(
        rows=held_out["rows"], truth=truth, value=value, constant=constant
    )
    return line + ("." if own is None else f", and the target's own labels reach {spell(own)}.")


def _spelt(estimate: Mapping[str, float] | None, verdict: str, measure: Measure) -> str:
    """Return an estimate with its interval, or only as a range if the verdict is `unchecked`."""
    if not estimate:
        return "no estimate"
    value, low, high = (measure.spell(estimate[key]) for key in ("value", "low", "high"))
    return f"{low} to {high}" if verdict == "unchecked" else f"{value} ({low} to {high})"


def _estimate_line(grounds: Mapping[str, Any], is_range: bool, measure: Measure) -> str | None:
    if not (estimate := grounds[measure.keys.estimate]):
        return None
    value, low, high = (measure.spell(estimate[key]) for key in ("value", "low", "high"))
    line = f"Estimated target {measure.name}: {value}, with a 95% interval from {low} to {high}."
    if is_range:
        line = f"A plausible range for the target's {measure.name} is {low} to {high}."
    if "constant" in estimate:
        line += f" The cheapest constant guess costs {measure.spell(estimate['constant'])}."
    return f"{line} {_BASES[grounds['basis']]}"


def _cautions(grounds: Mapping[str, Any], n_rows: int) -> list[str]:
    """Return warnings on how the target differs from the evidence, each with what to do."""
    cautions, shift = [], grounds.get("shift")
    if shift and shift["material"]:
        shares = sorted(grounds["target_shares"].items(), key=lambda each: -each[1])
        largest = ", ".join(f"{name!r} {share:.0%}" for name, share in shares[:3])
        cautions.append(
            f"The target's class shares differ from those of the {shift['against']}: its largest "
            f"classes seem to be {largest}. The predictions allow for that. If you know which "
            "classes occur, give `classes`, or give their shares as `prior`."
        )
    if (reach := grounds["reach"]) is not None and reach < 1 - MATERIAL and not grounds["checked"]:
        cautions.append(
            f"The pairs or labels are not a random sample: they represent about {reach:.0%} of the "
            "target, so the estimate is wider. Pair or label the rows in pair_next.csv."
        )
    if n_selected := (grounds["held_out"] or {}).get("selected"):
        cautions.append(_SELECTED.format(n_selected, overrule=_OVERRULE))
    if grounds["labels_overrule"]:
        cautions.append(_OVERRULED)
    if told := grounds["shift_overruled"]:
        cautions.append(
            f"The target's labels or pairs contradict `shift={told}`, and have overruled it as far "
            "as they can. Leave that setting out, and run again."
        )
    if grounds["link"]["test"] == "shape" and grounds["basis"] == "expectation":
        cautions.append(_SAME_MIX)
    if (novel := grounds["novel_rows"]) >= MANY_NOVEL * n_rows:
        cautions.append(
            f"{novel / n_rows:.0%} of the target's rows are unlike any that the labels reach. "
            "Look at the rows of high `novelty`, and pair or label some of them."
        )
    return cautions


def _accepted_line(grounds: Mapping[str, Any], verdict: str) -> str | None:
    """Return how many rows are accepted at the given `precision`, or None if none was given."""
    if not (precision := grounds["precision"]):
        return None
    asked, share = f"at a precision of {100 * precision['asked']:g}%", precision["accepted_share"]
    backing, n_needed = precision["backed_by"], precision["rows_a_class"]
    if not share and verdict == "unreliable":
        return f"No row is accepted {asked}, as the transfer is unreliable."
    found = f"{100 * share:.3g}% of the unlabelled rows are accepted {asked}."
    if n_needed is None:  # an earlier release guaranteed nothing for each class
        return found
    needs = (
        f"A class needs at least {n_needed:,} rows or groups of check_next.csv that were predicted "
        "as it, and more if any is wrong or skipped."
    )
    if not share:
        why = "the check cannot guarantee it yet" if backing == "check" else "none is sure enough"
        why = why if backing else "too few target rows show that the transfer works"
        return f"No row is accepted {asked}, as {why}. {needs}"
    if backing != "check":
        return f"{found} That allows for the estimate's uncertainty. A check can guarantee it."
    found += f" The check guarantees that for each class, with {ROW_COVERAGE:.0%} confidence."
    if lacking := [name for name, own in precision["thresholds"].items() if own is None]:
        found += f" No row of {listing(lacking)} is accepted. {needs}"
    return found


def _settling(checked: Mapping[str, Any]) -> str:
    """Return the advice on what the check still needs to settle the verdict."""
    if skipped := checked["skipped"]:
        return (
            f"Fill in the {skipped:,} empty rows near the top of check_next.csv. They were skipped "
            "or added since, and until they are filled the bounds allow for the worst."
        )
    if (more := checked["rows_to_settle"]) == 0:
        return "The check settles the verdict. To improve the result, fill in pair_next.csv."
    if more is None:
        return "A check cannot tell this result from a constant guess. Fill in pair_next.csv."
    return f"About {more:,} more rows of check_next.csv would settle the verdict."


def _headline(grounds: Mapping[str, Any], is_poor: bool, measure: Measure) -> str:
    """Return the sentences that follow the verdict. With batches, they are the worst one's."""
    reason, link, batches = grounds["reason"], grounds["link"], grounds["batches"]
    checked = (batches[0] if batches else grounds)["checked"] or {"shows": None, "rows": 0}
    confirmed = checked["shows"] == "beats_constant" and reason in ("passes", "ranks_rare_class")
    basis = "labels" if grounds["basis"] == "check" else grounds["basis"]
    headline = (_HEADLINES | _DESPITE_LINK if link["refuted"] else _HEADLINES)[reason].format(
        link=words_for(link["test"]).carry,
        labels=measure.labels,
        constant=measure.constant,
        support=_SUPPORT["check" if confirmed else basis].format(checked["rows"]),
        few="too few target rows show"
        if grounds["held_out"] or checked["rows"]
        else "no target row shows",
    )
    if reason == "link_fails_test" and link["objection"]:
        objection = _FOREIGN if is_foreign(link) else link["objection"]
        headline = f"{objection} Do not use the predictions."
    if checked["shows"] == "too_few_rows":
        headline += f" A check on {checked['rows']:,} true labels cannot tell yet."
    elif checked["rows"] and not confirmed:
        headline += f" That was checked on {checked['rows']:,} true labels."
    if is_poor:
        seems = "seems" if reason == "too_few_target_rows" else "is"
        headline += f" Expect many errors: the result {seems} poor."
    if batches:
        return f"In the worst of {len(batches)} batches, {batches[0]['name']!r}: {headline}"
    return headline


def _advice(grounds: Mapping[str, Any], is_poor: bool) -> str:
    reason, link, checked = grounds["reason"], grounds["link"], grounds["checked"]
    worst = grounds["batches"][0]["checked"] if grounds["batches"] else checked
    if checked and (worst or {}).get("shows") != "not_fair" and reason != "ranks_rare_class":
        return _settling(checked)
    if reason == "link_fails_test":
        return _FOREIGN_ADVICE if is_foreign(link) else words_for(link["test"]).advice
    return _POOR_ADVICE if is_poor else _ADVICE[reason]


def _changes_line(summary: Mapping[str, Any], measure: Measure) -> str | None:
    if not (before := summary["changes"]):
        return None
    if before.get("by_cost"):
        measure = deciding_measure(summary["evidence"], measure)
    estimate, verdict = summary["evidence"][measure.keys.estimate], summary["verdict"]
    then = _spelt(before["estimate"], before["verdict"], measure)
    changed = f", and {before['changed_rows']:,} of {before['rows']:,} rows changed their answer"
    return (
        f"Since the last run: {before['verdict']} at {then} became {verdict} at "
        f"{_spelt(estimate, verdict, measure)}{changed if before['rows'] else ''}."
    )


def account(summary: Mapping[str, Any], out: str = "RUN") -> Account:
    """Return the verdict and the `evidence` of a summary, in sentences. `out` is the folder."""
    grounds, verdict = summary["evidence"], summary["verdict"]
    usable, keys = verdict != "unreliable", (measure := measure_of(summary)).keys
    in_source = (measure.spell(grounds[key]) for key in (keys.source, keys.source_constant))
    evidence = [*link_lines(grounds), measure.source.format(*in_source)]
    if (held_out := grounds["held_out"]) and held_out["selected"] < held_out["rows"]:
        evidence.append(_held_out_line(held_out, measure))
    if not usable and not grounds["batches"]:
        evidence.append(resting_line(grounds))
    deciding = deciding_measure(grounds, measure)
    batches = [
        f"{each['name']!r}, {each['rows']:,} rows: {each['verdict']}"
        f"{' but poor' * (each['poor'] and each['verdict'] != 'unreliable')}, "
        + _spelt(each[deciding.keys.estimate], each["verdict"], deciding)
        for each in grounds["batches"]
    ]
    is_poor = usable and grounds["poor"]
    is_range = verdict == "unchecked" or grounds["basis"] == "expectation"
    undecided = undecided_lines(summary) if verdict == "unchecked" else []
    cautions = _cautions(grounds, summary["target"]["rows"]) if usable else []
    accepted, advice = _accepted_line(grounds, verdict), _advice(grounds, is_poor)
    changes = _changes_line(summary, measure), previous_model_line(summary, measure)
    if not _is_estimators(summary):
        advice += " " + _PAGE.format(run=shlex.quote(out))
    return Account(
        _headline(grounds, is_poor, deciding),
        evidence,
        _estimate_line(grounds, is_range, deciding),
        is_range,
        [_in_users_terms(each, summary) for each in undecided],
        _in_users_terms(advice, summary),
        [_in_users_terms(each, summary) for each in cautions],
        accepted and _in_users_terms(accepted, summary),
        is_poor,
        batches,
        [line for line in changes if line],
        rare_class_lines(grounds, not _is_estimators(summary)),
    )


def describe(summary: Mapping[str, Any], out: str) -> str:
    """Return what a finished run prints, the verdict first."""
    told, target = account(summary, out), summary["target"]
    unsupported, done = summary["unsupported_rows"], measure_of(summary).done
    lines = [
        f"Verdict: {summary['verdict']}. {told.headline}",
        *(f"  - {line}" for line in told.evidence),
        *(f"  Batch {line}" for line in told.batches),
        *filter(None, [told.estimate, *told.rare_class, told.accepted, *told.changes]),
        *(["Undecided:", *(f"  - {line}" for line in told.undecided)] if told.undecided else []),
        *column_lines(summary["evidence"]),
        *(f"Note: {line}" for line in told.cautions),
        f"Next: {told.advice}",
        "",
        f"{target['rows']:,} target rows were {done} in {summary['seconds']:.0f} s"
        + (f"; no evidence reaches {unsupported:,} of them." if unsupported else "."),
        f"See predictions.parquet and report.html in {out}",
        "Its model.zarr holds rows of your tables, so share it only as you would share them.",
    ]
    return "\n".join(lines)


def describe_screening(features: "pd.DataFrame", out: str) -> str:
    """Return the best features of the first classes, and where the rest are."""
    best = features[features["score"] > 0].groupby("class")["feature"]
    lines = [f"{name}: {', '.join(words.iloc[:SHOWN_FEATURES])}" for name, words in best]
    return "\n".join(
        [*lines[:SHOWN_CLASSES], "", f"{len(features):,} features: {out}/features.csv"]
    )
