"""How a job is cut into blocks."""

from dtl.inputs.tables import Table

BLOCK_BYTES = 64 * 2**20


def block_rows(table: Table) -> int:
    """Enough blocks to keep a few workers busy, none of them tiny or too large."""
    row_bytes = max(table.estimated_bytes / max(table.estimated_rows, 1), 1)
    return int(max(256, min(max(4096, table.estimated_rows / 4), BLOCK_BYTES / row_bytes)))
