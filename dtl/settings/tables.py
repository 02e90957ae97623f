"""How a file is read. Each setting can be given for both domains or for one."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from dtl.settings.base import Group

PATH_SETTINGS = ("labels_file", "feature_names_file")


def _as_names(value: Any) -> Any:
    """Return a list, a number or comma-separated text as a tuple of names."""
    if isinstance(value, str):
        value = value.split(",")
    elif isinstance(value, int | float):
        value = [value]
    if isinstance(value, list | tuple):
        return tuple(name for item in value if (name := str(item).strip()))
    return value


def _as_name(value: Any) -> Any:
    return str(value) if isinstance(value, int) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
Name = Annotated[str, BeforeValidator(_as_name)]


class TableSettings(Group):
    id_column: Name = "id"
    """The column that names each row."""
    label_column: Name = "label"
    """The column that holds the label."""
    group_column: Name | None = None
    """Rows that have the same value in this column depend on each other."""
    batch_column: Name | None = None
    """The column that names each row's site, batch or market."""
    time_column: Name | None = None
    """The column that says when each row was seen."""
    task: Literal["classes", "tags", "number"] = "classes"
    """What a label is: one class, any number of tags, a number."""
    text_column: Name | tuple[Name, ...] = Field(default="text", min_length=1)
    """The column that holds raw text, or several."""
    columns: Names = ()
    """The columns that are features, by default all. `*` matches any characters."""
    ignore: Names = ()
    """Columns that are not features; `*` matches any characters."""
    categorical: Names = ()
    """Columns that hold categories, though they look like numbers."""
    unlabeled: Names = ()
    """Labels that mean unknown, as an empty cell does, such as -1 or NA."""
    missing: Names = ()
    """Cells that mean not measured, such as -99 or a full stop."""
    units: dict[str, str] = Field(default={})
    """The one unit that each column's cells may have. By default it is detected."""
    encoding: str = "utf-8"
    """The encoding of text files."""
    delimiter: str | None = None
    """The character between a CSV's cells, or `tab`. By default it is detected."""
    quoting: Literal["double", "backslash", "none"] | None = None
    """How a CSV writes a quote within quotes. By default it is detected."""
    header: bool | None = None
    """Whether a row names the columns. If not, they are numbered from 0."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers that are held as text. By default it is detected."""
    sheet: Name | None = None
    """The sheet to read from a workbook."""
    layer: Name | None = None
    """The layer or `obsm` entry to read from AnnData, in place of X."""
    var_column: Name | None = None
    """The column of AnnData's `var` that names the features."""
    labels_file: str | None = None
    """The labels, and perhaps ids, of a matrix's rows, in order."""
    feature_names_file: str | None = None
    """The names of a matrix's columns, in order."""

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The names in `text_column`, split at commas.

        A table that has a column of exactly that name, commas included, uses that column instead.
        """
        return tuple(dict.fromkeys(_as_names(self.text_column)))

    def for_new_rows(self) -> dict[str, Any]:
        """Return the settings that a model needs, to read rows as these were read."""
        kept = {"id_column", "label_column", "batch_column", "group_column", "time_column"}
        kept |= {"var_column", "layer", "missing", "task", "unlabeled"}
        if self.units:
            kept.add("units")
        return self.model_dump(mode="json", include=kept, exclude_none=True)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try cp1252 or utf-16") from None
        return codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError(f"{delimiter!r} is not a delimiter; give one character, or `tab`")
        return delimiter
