"""A look at how rows are read, before anything is stored."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app import replies
from meanmap.app.api import openapi, previews, table_uploads, uploads
from meanmap.app.api.dependencies import State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import NoQuery
from meanmap.app.api.requests.rows import PreviewQuery, RowsBody
from meanmap.app.errors import TooLarge, Unsupported

router = APIRouter(tags=["bags"], responses=documented(TooLarge, Unsupported))


@router.post("/preview", openapi_extra=openapi.body(RowsBody, tables=True))
def preview(query: Annotated[PreviewQuery, Query()], body: Upload, state: State) -> replies.Preview:
    """The first rows as they are read, and the kinds that a fit of these rows alone would infer."""
    counts = [query.count_column] if query.count_column else []
    reading = replace(query.for_upload(state.settings), count_columns=counts)
    if query.results:
        reading = replace(reading, purpose="results")
    return state.executor.read(partial(previews.of_body, reading, query.kinds), body)


@router.post("/preview/bags", openapi_extra=openapi.many_bags())
def preview_bags(_: NoQuery, body: Upload, state: State) -> replies.BagsPreview:
    """The bags that an upload of many would make of this body. Nothing is stored."""
    read = partial(table_uploads.many_bags, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        return {"row_counts": upload.filled, "skipped": new.skipped, "notes": new.notes}
