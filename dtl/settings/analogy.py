"""How features are matched when there are no pairs."""

from typing import Literal

from pydantic import Field

from dtl.settings.base import Group


class AnalogySettings(Group):
    propagate: bool = Field(
        default=True, description="Propagate the translated rows' labels on the graphs."
    )
    kernel: Literal["correlation", "cosine", "rbf"] = Field(
        default="correlation", description="The kernel between two features of one domain."
    )
    solver: Literal["annealing", "published"] = Field(
        default="annealing", description="`published` is Wang and Yang's Algorithm 1."
    )
    known: dict[str, str] = Field(
        default={}, description="Matches that you know: `analogy.known.heart=Herz`."
    )
