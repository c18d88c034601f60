"""Aggregates: tables of label counts, by the values of some columns of a model's rows."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import replies
from meanmap.app.api import openapi, table_uploads
from meanmap.app.api.dependencies import State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.bags import AggregateQuery
from meanmap.app.api.requests.common import AggregateInPath, ModelInPath, NoQuery, PageQuery
from meanmap.app.errors import NotFound, TooLarge, Unsupported
from meanmap.app.services import aggregates

router = APIRouter(
    prefix="/models/{model}/aggregates", tags=["aggregates"], responses=documented(NotFound)
)


@router.put(
    "/{aggregate:path}",
    responses={
        201: {"model": replies.Aggregate, "description": "The aggregate is new."},
        **documented(TooLarge, Unsupported),
    },
    openapi_extra=openapi.aggregate(),
)
def put_aggregate(
    model: ModelInPath,
    aggregate: AggregateInPath,
    query: Annotated[AggregateQuery, Query()],
    body: Upload,
    state: State,
    response: Response,
) -> replies.Aggregate:
    """Creates or replaces an aggregate, over rows that the model already has."""
    options = query.among(aggregates.columns(state.backend, model))
    read = partial(table_uploads.aggregate, aggregate, options, state.settings)
    packed, notes = state.executor.read(read, body)
    stored = aggregates.put(state.backend, model, packed)
    response.status_code = 201 if stored.is_new else 200
    return {**stored.aggregate, "notes": notes + stored.notes}


@router.get("")
def list_aggregates(
    model: ModelInPath, query: Annotated[PageQuery, Query()], state: State
) -> replies.Page[replies.Aggregate]:
    return aggregates.page(state.backend, model, query.paging)


@router.get("/{aggregate:path}")
def get_aggregate(
    model: ModelInPath, aggregate: AggregateInPath, _: NoQuery, state: State
) -> replies.Aggregate:
    return aggregates.get(state.backend, model, aggregate)


@router.delete("/{aggregate:path}", status_code=204)
def delete_aggregate(
    model: ModelInPath, aggregate: AggregateInPath, _: NoQuery, state: State
) -> None:
    """Erases the table and cancels unfinished fits that use it.

    A finished version has learned from it: refit, then delete the versions that list it.
    """
    aggregates.delete(state.backend, model, aggregate)
