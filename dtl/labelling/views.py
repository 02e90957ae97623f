"""The parts of the page as HTML. Only templates write markup, and they escape all users' text."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from dtl.labelling.round import TURNS, Round
from dtl.labelling.standing import Standing
from dtl.report import page
from dtl.report.measures import deciding_measure, measure_of
from dtl.report.wording import account

KEYS = "1234567890"  # with more classes than keys, the page shows a search box instead


@cache
def _environment() -> Environment:
    loaders = PackageLoader("dtl.labelling"), PackageLoader("dtl.report")
    return page.environment().overlay(loader=ChoiceLoader(loaders))


def render(name: str, **values: Any) -> str:
    return _environment().get_template(f"{name}.html").render(**values)


def _keys(names: list[str]) -> list[str]:
    """Return each name's key, or [] if there are too many. A digit or letter is its own key."""
    if all(len(name) == 1 and name.isalnum() for name in names):
        return names
    return list(KEYS[: len(names)]) if len(names) <= len(KEYS) else []


def question(current: Round, name: str | None) -> dict[str, Any]:
    """Return the page's parts for the row of this id. None of them reveals the prediction."""
    names, task = current.names(), current.summary["task"]
    return {
        "id": name,
        "row": render("row", row=current.row(name) if name else None),
        "choices": render("choices", task=task, names=names, keys=_keys(names)),
        "answers": current.count_answers(),
    }


def verdict(current: Round) -> str:
    """Return the last run's verdict as HTML."""
    return render("result", summary=current.summary, told=account(current.summary))


def standing(current: Round, found: Standing) -> str:
    """Return the check's result so far as HTML."""
    summary = current.summary
    measure = deciding_measure(summary["evidence"], measure_of(summary))
    estimate = found.grounds and found.grounds[measure.keys.estimate]
    precision = current.settings.precision
    return render(
        "standing",
        found=found,
        turns=TURNS,
        estimate=estimate,
        measure=measure,
        precision=precision,
        is_confirmed=summary["verdict"] in ("reliable", "no_gain"),
    )
