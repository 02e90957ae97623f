"""What the wording and the page say differently for each task."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dtl.tasks.keys import KEYS, Keys


def amount(value: float) -> str:
    """Return a number of any size as text, with at least three significant digits."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:#.3g}"


def _points(change: float) -> str:
    return f"{100 * change:+.0f}"


class Measure(NamedTuple):
    """The name, format and sentences of one task's measure of quality, such as accuracy."""

    keys: Keys
    labels: str  # what is carried across
    name: str
    constant: str  # the guess to beat
    constant_title: str
    source: str  # a sentence on the source model's quality and that of the constant guess
    held_out: str  # the same sentence for held-out target rows
    column: str  # the title of the report's column that has each hypothesis's quality
    candidates: str  # a sentence that explains that column, with a place for the number of rows
    added: str  # a phrase that explains the report's column "Added"
    spell: Callable[[float], str] = "{:.0%}".format
    spell_change: Callable[[float], str] = _points
    done: str = "predicted"  # the verb in "100 target rows were predicted"
    falls: bool = False  # whether lower is better

    def length(self, value: float, constant: float) -> float:
        """Return the share of a bar that a quality fills: for an error, the variance explained."""
        return 1 - (value / (constant or 1)) ** 2 if self.falls else value


MEASURES = {
    "classes": Measure(
        KEYS["classes"],
        "classes",
        "accuracy",
        "naming the largest class",
        "Always the largest class",
        "The source model is right on {} of held-out source rows; the largest class has {}.",
        "Of {rows:,} held-out target rows, {value} agree with {truth}; the largest class has "
        "{constant}",
        "Agreement",
        "How often each hypothesis names the class of {} held-out target rows",
        "the points of held-out agreement that are lost without it",
        done="classified",
    ),
    "tags": Measure(
        KEYS["tags"],
        "tags",
        "F1",
        "giving every row the commonest tags",
        "Always the commonest tags",
        "The source model's F1 on held-out source rows is {}; the commonest tags have {}.",
        "On {rows:,} held-out target rows, the F1 against {truth} is {value}; the commonest tags "
        "have {constant}",
        "F1",
        "Each hypothesis's micro F1 on {} held-out target rows",
        "the points of held-out F1 that are lost without it",
    ),
    "number": Measure(
        KEYS["number"],
        "number",
        "error",
        "always guessing the mean",
        "Always the mean",
        "The source model's root mean squared error on held-out source rows is {}; the mean's is "
        "{}.",
        "On {rows:,} held-out target rows, the error against {truth} is {value}; the mean's is "
        "{constant}",
        "Error",
        "Each hypothesis's error, with a bar for the variance that it explains, on {} held-out "
        "target rows",
        "how much higher the held-out error is without it",
        spell=amount,
        spell_change=lambda change: f"{'+' if change >= 0 else ''}{amount(change)}",
        falls=True,
    ),
}


def measure_of(summary: Mapping[str, Any]) -> Measure:
    return MEASURES[summary["task"]]


def deciding_measure(grounds: Mapping[str, Any], measure: Measure) -> Measure:
    """Return the measure that the verdict rests on. With `costs`, it is the mean cost per row."""
    if not grounds["by_cost"]:
        return measure
    keys, constant = measure.keys._replace(estimate="estimated_cost"), "the cheapest constant guess"
    return measure._replace(
        keys=keys, name="cost a row", constant=constant, spell=amount, falls=True
    )


def estimate_of(grounds: Mapping[str, Any], measure: Measure) -> dict[str, float] | None:
    return grounds[deciding_measure(grounds, measure).keys.estimate]
