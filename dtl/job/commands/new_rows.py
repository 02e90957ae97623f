"""A table of new rows for a stored model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dtl.errors import LackingColumns
from dtl.estimators.predictor import no_batches_note
from dtl.inputs.columns.names import fold
from dtl.inputs.tables import Part, Table, open_table
from dtl.job.commands.inspect import table_line
from dtl.job.notes import collected_notes, tell
from dtl.job.progress import say
from dtl.model import watching
from dtl.model.model import Model
from dtl.settings.domain import DomainSettings
from dtl.spaces.rows import Rows, Schema


class NewRows(NamedTuple):
    """A table that is read as a model's target was."""

    table: Table
    whole: Schema  # the model's
    spared: Sequence[str]  # columns that the table lacks

    @classmethod
    def open(cls, model: Model, given: DomainSettings) -> "NewRows":
        """Return the table, opened with the model's settings and any `given` over them.

        Columns that it lacks are read as empty, with a warning, if the model can do without them.
        """
        reading = DomainSettings.model_validate(
            {**model.reading, **given.model_dump(exclude_unset=True)}
        )
        schema, spared = model.codebook.schema, list[str]()
        with collected_notes():
            try:
                table = open_table(str(given.path), reading, expected=schema)
            except LackingColumns as error:
                if not watching.can_spare(model, spared := list(error.names)):
                    raise
                table = open_table(str(given.path), reading, expected=schema.without(spared))
                tell([watching.spared_note(spared)])
            say(table_line(table))
            tell(table.notes)
            column = reading.batch_column
            if model.batches and not (column and fold(column) in map(fold, table.columns)):
                tell([no_batches_note(model, "Name their column with --set batch_column=NAME.")])
            if model.verdict == "unreliable":
                tell(["This model's verdict was `unreliable`, so do not rely on its predictions."])
        return cls(table, schema, spared)

    def read(self, size: int) -> Iterator[Rows]:
        for part in self.table.parts:
            yield from rows_in(part, size, self.table.schema, self.whole)


def rows_in(part: Part, size: int, schema: Schema, whole: Schema) -> Iterator[Rows]:
    """Yield a part's rows with the `whole` schema. Columns that `schema` lacks are empty."""
    return (watching.widened(rows, schema, whole) for rows in part.read(size))
