"""Every cell of a sheet as its user left it, so that it can be written again with more."""

import csv
import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from dtl.inputs.formats.delimited import Records
from dtl.inputs.labelling.more_labels import LabelTable
from dtl.inputs.spreadsheet import unguarded
from dtl.numerics.arrays import TextArray


@dataclass(frozen=True)
class SheetCells:
    frame: pd.DataFrame  # of text, with the guards against formulas still in it
    id_column: str
    label_column: str
    delimiter: str  # which also tells how the sheet's decimals are read

    @classmethod
    def of(cls, sheet: LabelTable) -> "SheetCells":
        columns, names = sheet.columns, sheet.columns.header.names
        parts = [part for piece in columns.pieces for part, _ in piece.batches(names, 1 << 16)]
        piece = columns.pieces[0].piece
        delimiter = piece.dialect.delimiter if isinstance(piece, Records) else ","
        frame = pa.concat_tables(parts).to_pandas().fillna("")
        return cls(frame, sheet.id_column, sheet.label_column, delimiter)

    @property
    def ids(self) -> TextArray:
        return unguarded(self.frame[self.id_column].str.strip().to_numpy(object), "csv")

    def content(self) -> bytes:
        """Return the CSV's bytes. A byte-order mark tells a spreadsheet that they are UTF-8."""
        writer = csv.writer(out := io.StringIO(), delimiter=self.delimiter, lineterminator="\r\n")
        writer.writerows([self.frame.columns, *self.frame.to_numpy(object)])
        return out.getvalue().encode("utf-8-sig")
