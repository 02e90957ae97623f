"""The settings that decide the result, for the job and the estimators alike."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from dtl.settings.analogy import AnalogySettings
from dtl.settings.base import Group
from dtl.settings.domain import DomainSettings, SourceSettings
from dtl.settings.limits import MAX_SOURCES
from dtl.settings.tables import Names

SIDES = ("source", "target")
Completion = Literal["low_rank", "diffusion", "walk", "source_walk", "target_walk", "joint_walk"]
Loss = Literal["squared", "hinge", "logistic"]


class Settings(Group):
    source: DomainSettings = DomainSettings()
    target: DomainSettings = DomainSettings()
    more_sources: tuple[SourceSettings, ...] = Field(default=(), max_length=MAX_SOURCES - 1)
    """The `[[source]]` tables after the first."""
    analogy: AnalogySettings = Field(default_factory=lambda: AnalogySettings.model_validate({}))
    method: Literal["auto", "induction", "analogy"] = "auto"
    """`auto` chooses and blends on held-out evidence."""
    encoder: str | None = Field(default=None, min_length=1)
    """A sentence-transformers model: its name on the hub, or its folder."""
    prompt: str | None = Field(default=None, max_length=1000)
    """Text that the encoder reads before each row."""
    shared: bool = True
    """Whether to link columns that have the same name, and spellings that both tables have."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds every random choice."""
    completion: Completion = "low_rank"
    """How pairs become a kernel between the domains."""
    steps: int = Field(default=2, ge=0, le=50)
    """Steps of the completion `walk`."""
    loss: Loss = "squared"
    """The loss on labelled rows in propagation."""
    gamma: float = Field(default=2**-10, gt=0)
    """The weight of the graph's smoothness."""
    tolerance: float = Field(default=1e-3, ge=1e-12, le=0.1)
    """The relative error at which propagation stops."""
    prior: dict[str, NonNegativeFloat] | None = None
    """The target's class shares, if known: `prior.spam=0.1`."""
    classes: Names = ()
    """The only classes that occur in the target."""
    costs: dict[str, Annotated[float, Field(gt=0, le=1e9)]] | None = None
    """What it costs to miss a row of a class: `costs.fraud=20`."""
    precision: float | None = Field(default=None, gt=0, lt=1)
    """The share of `accepted` rows that should be right."""

    @property
    def task(self) -> str:
        """The kind of label: "classes", "tags" or "number". It is the same for every table."""
        return self.source.task

    @property
    def domains(self) -> list[DomainSettings]:
        """The settings of each table: the sources', and the target's last."""
        return [self.source, *self.more_sources, self.target]

    @property
    def blends(self) -> bool:
        """Whether every bridge is tried, and not one paper's method alone."""
        return self.method == "auto"

    @property
    def uses_pairs(self) -> bool:
        return self.method != "analogy"

    @property
    def used_encoder(self) -> str | None:
        """The encoder to use, or None. The two papers' methods ignore the setting `encoder`."""
        return self.encoder if self.blends else None

    @model_validator(mode="before")
    @classmethod
    def _share_domain_settings(cls, given: Any) -> Any:
        """A domain's setting given at the top level is the default of both domains."""
        shared = {key: given[key] for key in DomainSettings.model_fields if key in given}
        rest = {key: value for key, value in given.items() if key not in shared}
        for side in SIDES:
            if isinstance(own := rest.get(side, {}), Mapping):
                rest[side] = shared | dict(own)
        if isinstance(target := rest["target"], dict) and "classes" in target:
            rest["classes"] = target.pop("classes")
        more = rest.get("more_sources", ())
        rest["more_sources"] = [shared | own if isinstance(own, dict) else own for own in more]
        return rest

    @field_validator("prior")
    @classmethod
    def _some_share(cls, prior: dict[str, float] | None) -> dict[str, float] | None:
        if prior is not None and not sum(prior.values()):
            raise ValueError("at least one class needs a share above 0")
        return prior
