"""From a table's header, a sample and the settings to its layout."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.cells import is_number, plain
from dtl.inputs.columns.kinds import (
    Kind,
    filled_cells,
    find_notation,
    holds_sentences,
    kind_of,
    unit_of,
)
from dtl.inputs.columns.layout import Layout, spread
from dtl.inputs.columns.names import Header, is_unnamed, listing
from dtl.inputs.columns.numbers import Notation
from dtl.inputs.columns.units import amounts_in
from dtl.inputs.columns.vectors import is_vector, lengths_of
from dtl.inputs.sizes import check_width
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema

_DEFAULTS = TableSettings()
_FEATURES = {"number", "embedding", "category"}
_LEFT_OUT = {
    "index": "as an unnamed index (`id_column` can name it)",
    "not in corpus": "as a corpus of text cannot teach them (`columns` can name them as features)",
    "other": "as they are not numbers, categories or lists of numbers",
    "date": "as dates or times",
    "name": "as nearly every value differs (`text_column`, `id_column` or `categorical` can "
    "name one)",
}


@dataclass
class Roles:
    """Chooses a table's columns. `notes` gathers what the user should be told."""

    header: Header
    sample: Callable[[str], pa.ChunkedArray]
    settings: TableSettings
    notes: list[str] = field(default_factory=list)
    has_corpus: bool = False  # a parallel corpus is read with this table's features

    def identity(self, pair_on: str | None, *, new_rows: bool = False) -> Layout:
        """Find the ids, labels and keys. New rows need no labels, nor a named id column."""
        header, settings = self.header, self.settings
        ids = header.find(settings.id_column)
        if ids is None and settings.id_column != _DEFAULTS.id_column and not new_rows:
            header.require(settings.id_column, "which `id_column` names")
        if ids is None:
            indexes = (name for name in header.names if self._is_index(name))
            ids = next((name for name in indexes if self._names_rows(name)), None)
            if ids is not None:
                self.notes.append(f"{header.path}: the unnamed index column gives the ids.")
        labels = None if new_rows else header.find(settings.label_column)
        if labels is None and settings.label_column != _DEFAULTS.label_column and not new_rows:
            self.notes.append(
                f"{header.path} has no column {settings.label_column!r}, so it has no labels. "
                + header.hint(settings.label_column)
            )
        keys = None if pair_on is None else header.require(pair_on, "on which rows are paired")
        unlabeled = settings.unlabeled + (settings.missing if settings.task == "number" else ())
        layout = Layout(ids, labels, keys, unlabeled=unlabeled, task=settings.task)
        groups, batches = (self._role(name, new_rows) for name in ("group_column", "batch_column"))
        times = None if new_rows else self._role("time_column", optional=False)
        notation = Notation(settings.decimal or ".")
        return replace(layout, label_notation=notation, groups=groups, batches=batches, times=times)

    def _role(self, setting: str, optional: bool) -> str | None:
        if (name := getattr(self.settings, setting)) is None:
            return None
        why = f"which `{setting}` names (`target.{setting}` sets it for that table alone)"
        return self.header.find(name) if optional else self.header.require(name, why)

    def features(self, layout: Layout) -> Layout:
        """Add the feature columns that the settings choose."""
        header, settings = self.header, self.settings
        # A lone `*` stands for the usual features, so any that dtl would leave out must be named.
        usual_too = "*" in settings.columns
        named = [name for name in settings.columns if not usual_too or header.find(name)]
        chosen = header.matching(named, "columns")
        categorical = header.matching(settings.categorical, "categorical")
        ignored = header.matching(settings.ignore, "ignore")
        taken = {
            layout.ids,
            layout.labels,
            layout.keys,
            layout.groups,
            layout.batches,
            layout.times,
        }
        taken |= ignored
        texts = [name for name in self._named_texts() if name not in taken]
        kinds: dict[str, str] = {}
        for name in header.names:
            if name in taken or name in texts:
                continue
            if name in categorical:
                kinds[name] = "category"
            elif name in chosen:
                kinds[name] = self._kind(name, chosen=True)
            elif (chosen and not usual_too) or (is_unnamed(name) and self._is_empty(name)):
                continue
            elif self._is_index(name):
                kinds[name] = "index"
            elif texts and not usual_too:
                kinds[name] = self._kind_beside_text(name)
            else:
                kinds[name] = self._kind(name, chosen=False)
        if texts and settings.columns:
            texts += self._more_sentences(kinds, categorical)
        elif not texts and (text := self._find_sentences(kinds, categorical, chosen)):
            texts = [text]
        notes = [
            f"{header.path}: left out {listing(names)}, {why}."
            for kind, why in _LEFT_OUT.items()
            if (names := [name for name in kinds if kinds[name] == kind and name not in texts])
        ]
        if not texts and _FEATURES.isdisjoint(kinds.values()):
            why = " ".join(notes) or f"Its columns are {listing(header.names)}."
            if len(header.names) == 1:
                why += " If that is several columns, name what parts them with `delimiter`."
            raise InputError(f"{header.path} has no feature columns. {why}")
        self.notes += notes
        return self._with_features(layout, kinds, texts)

    def lacking(self, expected: Schema) -> list[str]:
        """Return the columns that a model was fitted on, and the table does not have."""
        columns = dict.fromkeys(self._origin(name)[0] for name in expected.columns)
        return [name for name in columns if self.header.find(name) is None]

    def expected_features(self, layout: Layout, expected: Schema) -> Layout:
        """Add exactly the feature columns that a model was fitted on."""
        why = "which the model was fitted on"
        columns = {self._origin(name)[0] for name in expected.columns}
        if len(lacking := self.lacking(expected)) == len(columns) > 1:
            raise InputError(
                f"{self.header.path} has none of the columns that the model was fitted on: "
                f"{listing(lacking)}. It classifies rows like the target's, not the source's."
            )
        self.header.require_all(lacking, why)
        widths: dict[str, int | None] = {}
        wanted = []
        for name, place in map(self._origin, expected.numbers):
            column = self.header.require(name, why)
            wanted.append(column if place is None else f"{column}[{place}]")
            widths[column] = None if place is None else max(widths.get(column) or 0, place + 1)
        for column, width in widths.items():
            if width is None or self.sample(column).null_count == len(self.sample(column)):
                continue
            if (found := self._width(column)) != width:
                raise InputError(
                    f"{self.header.path}, column {column!r}: the model was fitted on lists "
                    f"of {width:,} numbers, and the cells here hold {found or 1:,}."
                )
        own = [name for column in widths.items() for name in spread(*column)]
        position = {name: i for i, name in enumerate(own)}
        return replace(
            layout,
            text=None if expected.text is None else self.header.require(expected.text, why),
            more_text=tuple(self.header.require(name, why) for name in expected.more_text),
            numbers=tuple(widths.items()),
            order=None if own == wanted else tuple(position[name] for name in wanted),
            categories=tuple(self.header.require(name, why) for name in expected.categories),
        )

    def with_spelling(self, layout: Layout, semicolons: bool, *, new_rows: bool) -> Layout:
        """Add how the features are written: their decimal mark, units and codes for "missing".

        New rows may have only the units that the settings state, which are those of the fit.
        """
        names = [name for name, _ in layout.numbers]
        stated = {self.header.find(name): unit for name, unit in self.settings.units.items()}
        found = ((name, unit_of(self.sample(name))) for name in names)
        units = {name: stated.get(name, unit) for name, unit in found if unit}
        units = {name: units[name] for name in units if name in stated or not new_rows}
        notation, missing = self.notation(names, semicolons), self.settings.missing
        return replace(layout, notation=notation, missing=missing, units=tuple(units.items()))

    def notation(self, names: Sequence[str], semicolons: bool) -> Notation:
        if self.settings.decimal:
            return Notation(self.settings.decimal, stated=True)
        columns = {name: self.sample(name) for name in names}
        columns |= {name: amounts_in(cells) for name, cells in columns.items() if unit_of(cells)}
        return find_notation(columns, self.header.path, semicolons)

    def _named_texts(self) -> list[str]:
        given = self.settings.text_column
        if isinstance(given, str) and (whole := self.header.find(given)):
            return [whole]
        if given == _DEFAULTS.text_column:
            return []
        why = "which `text_column` names"
        return list(dict.fromkeys(self.header.require(n, why) for n in self.settings.text_columns))

    def _more_sentences(self, kinds: Mapping[str, str], settled: set[str]) -> list[str]:
        """Return the chosen columns that hold sentences, which are read as more of the text.

        Other sentences might be a translation or the reason for the label, so they must be chosen.
        """
        words = (n for n in kinds if kinds[n] in ("category", "name") and n not in settled)
        if found := [name for name in words if holds_sentences(self.sample(name))]:
            note = f"the sentences in {listing(found)} are read as more of the text."
            self.notes.append(f"{self.header.path}: {note}")
        return found

    def _with_features(self, layout: Layout, kinds: Mapping[str, str], texts: list[str]) -> Layout:
        kinds = {name: kind for name, kind in kinds.items() if name not in texts}
        numbers = [(n, self._width(n)) for n in kinds if kinds[n] in ("number", "embedding")]
        categories = [name for name in kinds if kinds[name] == "category"]
        check_width(sum(width or 1 for _, width in numbers) + len(categories), self.header.path)
        layout = replace(layout, text=texts[0] if texts else None, more_text=tuple(texts[1:]))
        return replace(layout, numbers=tuple(numbers), categories=tuple(categories))

    def _find_sentences(
        self, kinds: Mapping[str, str], categorical: set[str], chosen: set[str]
    ) -> str | None:
        """Return a column of sentences if it is all there is to learn from, or else warn of it."""
        usable = [name for name in kinds if kinds[name] in (*_FEATURES, "name")]
        words = [n for n in usable if kinds[n] in ("category", "name") and n not in categorical]
        sentences = [name for name in words if holds_sentences(self.sample(name))]
        place = self.header.path
        if len(sentences) == len(usable) == 1 and not chosen:
            self.notes.append(f"{place}: the sentences in {usable[0]!r} make it the `text_column`.")
            return usable[0]
        if categories := [name for name in sentences if kinds[name] == "category"]:
            self.notes.append(
                f"{place}: the sentences in {listing(categories)} are read as categories. "
                "To read a column as text, name it with the `text_column` setting."
            )
        return None

    def _origin(self, feature: str) -> tuple[str, int | None]:
        """Return a feature's column and, where it is named as in `v[3]`, its place in the lists."""
        listed = re.fullmatch(r"(.*)\[(\d+)\]", feature, re.DOTALL)
        if listed and self.header.find(feature) is None:
            return listed[1], int(listed[2])
        return feature, None

    def _kind(self, name: str, *, chosen: bool) -> Kind:
        place = f"{self.header.path}, column"
        if is_unnamed(name) and not chosen:
            raise InputError(
                f"{place} {self.header.names.index(name) + 1} has values but no name. "
                f"Name it in the header, or leave it out with --set 'ignore={name}'."
            )
        kind = kind_of(self.sample(name))
        if kind == "other" or (kind == "date" and chosen):
            raise InputError(
                f"{place} {name!r} holds values such as "
                f"{listing(self.sample(name).drop_null()[:1].to_pylist())}, which are not numbers, "
                "categories or (in Parquet and JSON) lists of numbers. "
                "Convert it, or name it in the `ignore` setting."
            )
        return "category" if kind == "name" and chosen else kind

    def _kind_beside_text(self, name: str) -> str:
        """Return the kind of a column beside a text.

        A column that cannot be read is left out and not refused, as the text alone will do.
        """
        if is_unnamed(name):
            return "index"
        return "not in corpus" if self.has_corpus else kind_of(self.sample(name))

    def _width(self, name: str) -> int | None:
        column = self.sample(name)
        if not is_vector(column.type):
            return None
        column = plain(column)
        if isinstance(column.type, pa.FixedSizeListType):
            return int(column.type.list_size)
        if width := next(filter(None, lengths_of(column)), None):
            return int(width)
        raise InputError(
            f"{self.header.path}, column {name!r}: the first {len(column):,} lists are empty. "
            "Put a filled one first, or name the column in the `ignore` setting."
        )

    def _names_rows(self, index: str) -> bool:
        """pandas lets an index repeat."""
        cells = plain(self.sample(index))
        return kind_of(self.sample(index)) != "number" and len(cells.unique()) == len(cells)

    def _is_index(self, name: str) -> bool:
        """pandas puts its index first in a CSV, and gives it a name of its own elsewhere."""
        first = name.startswith(("Unnamed: 0", "__"))
        return first and is_unnamed(name) and not self._is_empty(name)

    def _is_empty(self, name: str) -> bool:
        column = self.sample(name)
        if is_number(column.type) or pa.types.is_nested(column.type):
            return bool(column.null_count == len(column))
        return len(filled_cells(column)) == 0
