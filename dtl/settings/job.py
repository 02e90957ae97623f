"""The settings of a batch job: where its files are, and where it runs."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from dtl.settings.domain import TIES, SourceSettings
from dtl.settings.method import Settings
from dtl.settings.tables import Name

Paths = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class JobSettings(Settings):
    pairs: str | None = Field(default=None, description="The table of `source_id`, `target_id`.")
    pair_on: Name | None = Field(default=None, description="Pair rows on this shared column.")
    parallel: tuple[str, str] | None = Field(
        default=None, description="A corpus: the source's file and the target's, row by row."
    )
    dictionary: str | None = Field(
        default=None, description="The table of `source_feature`, `target_feature`."
    )
    labels: Paths = Field(default=(), description="Tables of more target labels, by `id`.")
    previous_model: str | None = Field(
        default=None, description="The model in use, with which the new one is compared."
    )
    out: str | None = Field(default=None, description="The run's folder.")
    workers: int | None = Field(
        default=None, ge=1, le=1024, description="Workers of the local cluster; one a core."
    )
    scheduler: str | None = Field(default=None, description="The address of a running cluster.")
    worker_timeout: float = Field(
        default=60, gt=0, description="Seconds to wait while the cluster has no worker."
    )
    performance_report: bool = Field(default=False, description="Also write performance.html.")
    block_rows: int | None = Field(
        default=None, ge=1, description="Rows in a block; follows the workers' memory."
    )
    csv: bool = Field(default=False, description="Also write predictions.csv.")
    require_reliable: bool = Field(default=False, description="Exit 3 or 4 on a bad verdict.")

    @property
    def sources(self) -> list[SourceSettings]:
        """Each source, with what ties it to the target."""
        ties = {name: getattr(self, name) for name in TIES}
        return [SourceSettings.model_construct(**dict(self.source), **ties), *self.more_sources]
