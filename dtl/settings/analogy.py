"""How features are matched when there are no pairs."""

from typing import Literal

from pydantic import Field

from dtl.settings.base import Group


class AnalogySettings(Group):
    propagate: bool = True
    """Whether the labels of the translated rows are also propagated on the graphs."""
    kernel: Literal["correlation", "cosine", "rbf"] = "correlation"
    """The kernel between two features of one domain."""
    solver: Literal["annealing", "published"] = "annealing"
    """`published` is Wang and Yang's Algorithm 1."""
    known: dict[str, str] = Field(default={})
    """Matches that you know: `analogy.known.heart=Herz`."""
