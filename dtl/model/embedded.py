"""New rows, made ready for a model that reads embeddings."""

from collections.abc import Iterable, Iterator

from dtl.execution.workspace import Workspace
from dtl.model.model import Model
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.encoder.blocks import with_embeddings
from dtl.spaces.rows import Rows


def embedded_blocks(workspace: Workspace, model: Model, rows: Iterable[Rows]) -> Iterator[RowBlock]:
    """Yield the rows as blocks, with the embeddings that the model needs.

    All workers share each block, since embedding it costs far more than reading or scoring.
    """
    for some in rows:
        block = tokenised(some, keep_text=True)
        yield from with_embeddings(workspace, [block], model.needed_encoder)


def embedded_block(model: Model, block: RowBlock) -> RowBlock:
    (embedded,) = with_embeddings(Workspace(), [block], model.needed_encoder)
    return embedded
