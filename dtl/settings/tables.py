"""How a file is read. Each setting can be given for both domains or for one."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from dtl.settings.base import Group

PATH_SETTINGS = ("labels_file", "feature_names_file")


def _as_names(value: Any) -> Any:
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
    id_column: Name = Field(default="id", description="The column that names each row.")
    label_column: Name = Field(default="label", description="The column that holds the label.")
    group_column: Name | None = Field(
        default=None, description="Rows with one value in this column depend on each other."
    )
    batch_column: Name | None = Field(
        default=None, description="The column that names each row's site, batch or market."
    )
    time_column: Name | None = Field(
        default=None, description="The column that says when each row was seen."
    )
    task: Literal["classes", "tags", "number"] = Field(
        default="classes", description="What a label is: one class, any number of tags, a number."
    )
    text_column: Name | tuple[Name, ...] = Field(
        default="text", min_length=1, description="The column that holds raw text, or several."
    )
    columns: Names = Field(
        default=(), description="The feature columns, where not all; `*` matches any characters."
    )
    ignore: Names = Field(
        default=(), description="Columns that are not features; `*` matches any characters."
    )
    categorical: Names = Field(
        default=(), description="Columns that hold categories, though they look like numbers."
    )
    unlabeled: Names = Field(
        default=(), description="Labels that mean unknown, as an empty cell does, such as -1 or NA."
    )
    missing: Names = Field(
        default=(), description="Cells that mean not measured, such as -99 or a full stop."
    )
    units: dict[str, str] = Field(
        default={}, description="The one unit that a column's cells may have; found if unset."
    )
    encoding: str = Field(default="utf-8", description="The encoding of text files.")
    delimiter: str | None = Field(
        default=None, description="The character between a CSV's cells, or `tab`; found if unset."
    )
    quoting: Literal["double", "backslash", "none"] | None = Field(
        default=None, description="How a CSV writes a quote within quotes; found if unset."
    )
    header: bool | None = Field(
        default=None, description="Whether a row names the columns; if not, they count from 0."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers held as text; found if unset."
    )
    sheet: Name | None = Field(default=None, description="The sheet to read from a workbook.")
    layer: Name | None = Field(
        default=None, description="The layer or `obsm` entry to read from AnnData, in place of X."
    )
    var_column: Name | None = Field(
        default=None, description="The column of AnnData's `var` that names the features."
    )
    labels_file: str | None = Field(
        default=None, description="The labels, and perhaps ids, of a matrix's rows, in order."
    )
    feature_names_file: str | None = Field(
        default=None, description="The names of a matrix's columns, in order."
    )

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Commas part the names, unless a table has a column of just this name."""
        return tuple(dict.fromkeys(_as_names(self.text_column)))

    def for_new_rows(self) -> dict[str, Any]:
        """Return the settings that a model needs, to read rows as these were read."""
        kept = {
            "id_column",
            "label_column",
            "batch_column",
            "layer",
            "missing",
            "task",
            "unlabeled",
        }
        kept |= {"group_column", "time_column", "var_column", *(["units"] if self.units else [])}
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
