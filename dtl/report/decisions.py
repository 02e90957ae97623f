"""The sentences on a rare class, and on how a new model compares with the one before it."""

from collections.abc import Mapping
from typing import Any

from dtl.report.measures import Measure, deciding_measure

_OUTCOMES = {
    "new": "The new model is shown to be better.",
    "previous": "The previous model is shown to be better, so keep using it.",
    None: "These rows cannot tell which is better.",
}


def _share(figure: Mapping[str, float]) -> str:
    if "low" not in figure:
        return f"about {figure['value']:.0%}"
    return f"{figure['value']:.0%} ({figure['low']:.0%} to {figure['high']:.0%})"


def rare_class_lines(grounds: Mapping[str, Any], has_settings: bool) -> list[str]:
    """Return sentences on how well a rare class is found, or [] if there is no such class.

    `has_settings` is true for a job, whose user gives `--set`, and false for an estimator.
    """
    if not (rare := grounds["rare_class"]):
        return []
    name, recall, precision = rare["name"], rare["recall"], rare["precision"]
    basis = "In the check" if rare["basis"] == "check" else "Judging by the probabilities alone"
    found = [f"{basis}, {name!r} is {100 * rare['share']:.2g}% of the rows."]
    if recall and precision:
        found.append(f"Its recall is {_share(recall)}, and its precision {_share(precision)}.")
    elif recall:
        found.append("Hardly any row gets that label.")
    if rare["auc"] is not None:
        found.append(f"Its probabilities rank the rows with an AUC of {rare['auc']:.2f}.")
    if grounds["by_cost"]:
        return [" ".join(found)]
    setting = f"--set costs.{name}=10" if has_settings else f"costs={{{name!r}: 10}}"
    return [
        " ".join(found),
        f"To find more of it, say how many false alarms a miss is worth, as in `{setting}`.",
    ]


def previous_model_line(summary: Mapping[str, Any], measure: Measure) -> str | None:
    """Return both models' figures on the same checked rows, and which is better."""
    if not (found := summary["previous_model"]):
        return None
    measure = deciding_measure(summary["evidence"], measure)
    rows = "checked rows of an earlier target" if found["of_earlier_target"] else "checked rows"
    previous = f"the model in {found['path']}" if found["path"] else "the last run's model"
    return (
        f"On the same {found['rows']:,} {rows}, the new model's {measure.name} is "
        f"{measure.spell(found['new'])}, and that of {previous} is "
        f"{measure.spell(found['previous'])}. {_OUTCOMES[found['better']]}"
    )
