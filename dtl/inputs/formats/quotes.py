"""Where a CSV's rows end. Arrow reads their cells, but lets a stray quote swallow rows."""

import pyarrow as pa
import pyarrow.compute as pc
import regex

from dtl.inputs.formats.dialect import Dialect

_DOUBLED = rb'"(?:[^"]++|"")*+"'
_ESCAPED = rb'"(?:[^"\\]++|\\[\s\S]|"")*+"'
# As in `"Great" she said`, which swallows nothing. After a backslash it would garble the text.
_CLOSED_EARLY = rb'"(?:[^"\r\n]++|"")*+(?<!\\)"'


def whole_rows(text: bytes, dialect: Dialect) -> tuple[list[bytes], bytes]:
    """Return the rows up to the first quote that does not close, and the text left over."""
    if dialect.quoting == "none" or b'"' not in text or _is_a_row_a_line(text, dialect):
        return text.splitlines(keepends=True), b""
    mark, padding, quoted = _patterns(dialect)
    plain_cells = rb'(?:[^"\r\n]*%s)?+' % mark  # in one leap, to the last delimiter before a quote
    start = rb'(?>%s(?= *[%s\r\n])|%s|(?!"))' % (quoted, mark, _CLOSED_EARLY)
    cells = plain_cells + padding + start + rb"[^%s\r\n]*+" % mark
    rows = regex.findall(rb"\G%s(?:%s%s)*+(?:\r\n?|\n)" % (cells, mark, cells), text)
    return rows, text[sum(map(len, rows)) :]


def standard(rows: bytes, dialect: Dialect) -> bytes:
    """Drop the padding and double the escaped quotes, which is the form that Arrow reads."""
    mark, padding, quoted = _patterns(dialect)
    start = rb"(?<![^%s\r\n])%s" % (mark, padding)
    if dialect.padded:
        kept = b"()" if dialect.quoting == "none" else rb"(%s)?" % quoted
        rows = regex.sub(start + kept, rb"\1", rows)
    if dialect.quoting == "backslash" and b"\\" in rows:
        rows = regex.sub(start + quoted, _doubled, rows)
    return rows


def _is_a_row_a_line(text: bytes, dialect: Dialect) -> bool:
    """Return whether no cell spans lines. Arrow checks this common case many times faster."""
    mark = f"\\x{ord(dialect.delimiter):02x}"
    inside = r'[^"\\\r\n]|\\[^\r\n]' if dialect.quoting == "backslash" else r'[^"\r\n]|""'
    pattern = rf'\A(?:(?:"(?:{inside})*"|[^"{mark}\r\n]*)[{mark}\r\n])*\z'
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def _patterns(dialect: Dialect) -> tuple[bytes, bytes, bytes]:
    """Return patterns for the delimiter, for what may come before a cell, and for a quoted cell."""
    return (
        regex.escape(dialect.delimiter.encode()),
        b" *+" if dialect.padded else b"",
        _ESCAPED if dialect.quoting == "backslash" else _DOUBLED,
    )


def _doubled(cell: "regex.Match[bytes]") -> bytes:
    pieces = cell[0].split(b"\\\\")
    return b"\\".join(piece.replace(b'\\"', b'""') for piece in pieces)
