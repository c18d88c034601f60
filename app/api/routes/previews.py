"""A look at how rows are read, before anything is stored."""

from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app.api import openapi, replies, uploads
from meanmap.app.api.dependencies import Service, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import ReadingQuery, RowsBody
from meanmap.app.errors import TooLarge, Unsupported
from meanmap.core.errors import InputError
from meanmap.core.features.cells import Cell, as_list
from meanmap.core.features.columns import Kind, column_kinds, survey, with_texts
from meanmap.core.features.text import mime

router = APIRouter(tags=["bags"], responses=documented(TooLarge, Unsupported))

SHOWN_ROWS = 5
SHOWN_CHARACTERS = 80


@router.post("/preview", openapi_extra=openapi.body(RowsBody, tables=True))
def preview(
    query: Annotated[ReadingQuery, Query()], body: Upload, service: Service
) -> replies.Preview:
    """The first rows as they are read, and the kinds that a fit of these rows alone would infer."""
    tables = iter(uploads.tables_in(body, query.for_upload(service.settings)))
    first, problems = next(tables), []
    kinds: dict[str, Kind] = dict.fromkeys(first.columns, "category")
    try:
        kinds = with_texts(first, column_kinds(survey(first), {}, first.kind), {})
    except InputError as problem:
        problems.append(replies.Fault.model_validate(problem))
    columns = [as_list(column[:SHOWN_ROWS]) for column in first.columns.values()]
    return replies.Preview(
        row_kind=first.kind,
        row_count=len(first) + sum(map(len, tables)),
        columns={**kinds},
        rows=[
            [_shown(cell)[:SHOWN_CHARACTERS] for cell in row] for row in zip(*columns, strict=True)
        ],
        problems=problems,
    )


def _shown(cell: Cell) -> str:
    if isinstance(cell, bytes):
        return mime.parse(cell).header("subject")
    return "" if cell is None else str(cell)
