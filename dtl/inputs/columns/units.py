"""Numbers that are written with a unit, such as `240 min`, `$2,992.50` or `17:30`."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dtl.inputs.columns.cells import CellError, as_strings, first_true
from dtl.inputs.columns.names import quoted

# Only a currency may stand before its number: `stage 2` and `ICD 250` are categories.
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|INR|JPY|MXN|NOK|PLN|SEK|USD|ZAR"
_AMOUNT = r"[-−+]?[.,]?\d(?:[\d.,'’\pZ]*\d)?(?:[eE][-+]?\d+)?"
_UNIT = r"(?:[\pL°%‰\p{Sc}]{1,12}[²³23]?)?(?:/[\pL\d²³]{1,8})*"
_QUANTITY = (
    rf"^(?P<sign>[-−+]?)(?P<before>{_CURRENCY}|)\pZ?(?P<amount>{_AMOUNT})\pZ?(?P<after>{_UNIT})$"
)
_CLOCK = r"^(?P<hours>\d{1,3}):(?P<minutes>[0-5]\d)$"  # which is read as minutes


def _joined(parts: pa.Array, first: str, second: str) -> pa.Array:
    """Return two fields of each regular expression's match, concatenated."""
    return pc.binary_join_element_wise(*(pc.struct_field(parts, n) for n in (first, second)), "")


def _split(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return each cell's amount and unit, as text. Both are null where it has no amount."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    parts, clock = pc.extract_regex(cells, _QUANTITY), pc.extract_regex(cells, _CLOCK)
    hours, minutes = (pc.struct_field(clock, n).cast(pa.int32()) for n in ("hours", "minutes"))
    in_minutes = pc.add(pc.multiply(hours, 60), minutes).cast(pa.string())
    units = pc.if_else(clock.is_valid(), "h:mm", _joined(parts, "before", "after"))
    return pc.coalesce(in_minutes, _joined(parts, "sign", "amount")), units


def _singular(unit: str) -> str:
    """Return one spelling for `day` and `days`, though not for `m` and `ms`."""
    return unit.removesuffix("s") if len(unit) > 2 else unit


def same_unit(first: str, second: str) -> bool:
    return _singular(first) == _singular(second)


def count_units(cells: pa.Array) -> Counter[str]:
    """Return how many cells have each unit. A bare number has the unit "", and a word has none."""
    counts, spellings = Counter[str](), dict[str, str]()
    for unit, count in Counter(_split(cells)[1].drop_null().to_pylist()).most_common():
        counts[spellings.setdefault(_singular(unit), unit)] += count
    return counts


def amounts_in(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the amounts as text, whatever their units. A word is left as it is."""
    cells = as_strings(column).cast(pa.string())
    return pa.chunked_array([pc.coalesce(_split(cells)[0], cells)])


def without_unit(column: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """Return the amounts as text, and raise a CellError for the first cell in another unit."""
    _, units = _split(cells := as_strings(column))
    others = [own for own in units.drop_null().unique().to_pylist() if not same_unit(own, unit)]
    if (index := first_true(pc.is_in(units, pa.array(others, pa.string())))) is not None:
        own = units[index].as_py()
        raise CellError(
            index,
            f"{quoted(cells[index].as_py())} {f'is in {own!r}' if own else 'has no unit'}, and the "
            f"column is read in {unit!r}. Convert all its cells to that unit, or name the column "
            "in the `categorical` or `ignore` setting.",
        )
    return amounts_in(column)


def unlike_units(sources: Sequence[Mapping[str, str]], target: Mapping[str, str]) -> list[str]:
    """Return a warning for each column that has one unit in a source and another in the target."""
    return [
        f"{name!r} is in {target[name]!r}, and the source's is in {unit!r}. dtl converts no unit: "
        "if they differ, write both in the same one."
        for source in sources
        for name, unit in source.items()
        if not same_unit(unit, target.get(name, unit))
    ]
