"""report.html: one page that needs no network and runs no script."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dtl.report import alternatives, geometry, links, measures
from dtl.report.columns import linked_sources
from dtl.report.measures import amount, measure_of
from dtl.report.wording import account
from dtl.settings.job import JobSettings

LONGEST_NAME, LONGEST_VALUE = 80, 600


def shortened(value: Any, most: int = LONGEST_NAME) -> str:
    """Return a user's text cut to a display width of `most` characters.

    Wide characters count twice. Control characters and lone surrogates become U+FFFD.
    """
    text = str(value)[: most + 1]
    ends = list(accumulate(1 + (unicodedata.east_asian_width(c) in "WF") for c in text))
    if ends and ends[-1] > most:
        text = text[: bisect_left(ends, most)] + "…"
    return "".join(
        "\ufffd" if unicodedata.category(c) in ("Cc", "Cs") and not c.isspace() else c for c in text
    )


def _flat(settings: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if not above and name in ("source", "target", "analogy"):
            yield from _flat(value, f"{name}.")
        else:
            yield above + name, value


def _typed(value: Any) -> str:
    """Return a setting's value as a user would type it."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {each}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(
            each["path"] or "" if isinstance(each, Mapping) else each for each in value
        )
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _settings(settings: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Return the settings as text in two groups: those that are `given`, and those at `default`."""
    defaults = dict(_flat(JobSettings().model_dump(mode="json")))
    groups: dict[str, dict[str, str]] = {"given": {}, "default": {}}
    for name, value in _flat(settings):
        group = "default" if value == defaults.get(name) else "given"
        groups[group][name] = shortened(_typed(value), LONGEST_VALUE)
    return groups


@cache
def environment() -> Environment:
    found = Environment(
        loader=PackageLoader("dtl.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = alternatives, geometry, links, measures
    found.globals |= {each.__name__.rpartition(".")[2]: each for each in helpers}
    found.filters |= {
        "short": shortened,
        "colour": geometry.class_colour,
        "grouped": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "fixed": "{:.2f}".format,
        "amount": amount,
        "tick": lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:g}",
    }
    return found


def render(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> str:
    """Return the page of a finished run. Its size does not grow with the number of rows."""
    template = environment().get_template("page.html")
    return template.render(
        **figures,
        null=figures["bridges"].get("null"),
        analogy=figures["bridges"].get("analogy"),
        shape=figures["bridges"].get("shape"),
        summary=summary,
        evidence=summary["evidence"],
        linked_sources=linked_sources(summary["evidence"]),
        classes=summary["classes"],
        measure=measure_of(summary),
        told=account(summary),
        settings=_settings(summary["settings"]),
    )


def render_verdict(summary: Mapping[str, Any]) -> str:
    """Return the verdict alone, for a notebook."""
    template = environment().get_template("notebook.html")
    return template.render(summary=summary, told=account(summary))
