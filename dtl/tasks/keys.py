"""The keys under which the summary's `evidence` has each task's measure of quality."""

from typing import NamedTuple


class Keys(NamedTuple):
    source: str
    source_constant: str
    held_out: str  # within `held_out`, and each of the `candidates`
    constant: str  # within `held_out`
    estimate: str


KEYS = {
    "classes": Keys(
        "source_accuracy",
        "source_largest_class",
        "agreement",
        "largest_class",
        "estimated_accuracy",
    ),
    "tags": Keys("source_f1", "source_constant", "f1", "constant", "estimated_f1"),
    "number": Keys("source_error", "source_constant", "error", "constant", "estimated_error"),
}
