"""The settings of a batch job: where its files are, and where it runs."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from dtl.settings.domain import TIES, SourceSettings
from dtl.settings.method import Settings
from dtl.settings.tables import Name

Paths = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class JobSettings(Settings):
    pairs: str | None = None
    """The table of `source_id`, `target_id`."""
    pair_on: Name | None = None
    """Pair rows on this shared column."""
    parallel: tuple[str, str] | None = None
    """A parallel corpus: the source's file and the target's, whose rows correspond in order."""
    dictionary: str | None = None
    """The table of `source_feature`, `target_feature`."""
    labels: Paths = ()
    """Tables of more target labels, by `id`."""
    previous_model: str | None = None
    """The model in use, with which the new one is compared."""
    out: str | None = None
    """The run's folder."""
    workers: int | None = Field(default=None, ge=1, le=1024)
    """The number of workers in the local cluster. The default is one for each core."""
    scheduler: str | None = None
    """The address of a running cluster."""
    worker_timeout: float = Field(default=60, gt=0)
    """Seconds to wait while the cluster has no worker."""
    performance_report: bool = False
    """Also write performance.html."""
    block_rows: int | None = Field(default=None, ge=1)
    """The number of rows in a block. By default it follows from the workers' memory."""
    csv: bool = False
    """Also write predictions.csv."""
    require_reliable: bool = False
    """Exit with 3 if the result is unreliable or poor, and with 4 if it is unchecked."""

    @property
    def sources(self) -> list[SourceSettings]:
        """The settings of every source, the first included, each with its ties to the target."""
        ties = {name: getattr(self, name) for name in TIES}
        return [SourceSettings.model_construct(**dict(self.source), **ties), *self.more_sources]
