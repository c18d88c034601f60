"""Gives new rows the embeddings that a version needs. This runs only in a helper process."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from meanmap.app.errors import ApiError, Conflict, Unavailable
from meanmap.app.settings import Limits
from meanmap.core.data.table import IMAGE, Table
from meanmap.core.errors import InputError
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.pretrained import choice

# The errors that are the server's state, and no fault of the rows.
REFUSALS: dict[str, type[ApiError]] = {
    "missing_extra": Conflict,
    "embedding_not_allowed": Conflict,
    "embedding_changed": Conflict,
    "embedding_unavailable": Unavailable,
}


def embedded(
    tables: Iterable[Table], encoder: Encoder, limits: Limits, first_row: int = 1
) -> Iterator[Table]:
    """Yield the tables with their embeddings, and without the images, which take much memory."""
    try:
        for table in tables:
            table = choice.embedded(table, encoder, limits.embeddings, first_row)
            if table.kind == "image":
                table = replace(table, columns={**table.columns, IMAGE: [None] * len(table)})
            yield table
            first_row += len(table)
    except InputError as error:
        if error.code in REFUSALS:
            raise REFUSALS[error.code](error.code, error.detail) from None
        raise
