"""Bags: rows, and the proportions of the labels among them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import replies
from meanmap.app.api import openapi, uploads
from meanmap.app.api.dependencies import OPTIONS_LIMITS, Options, State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    BagBody,
    BagInPath,
    BagQuery,
    IdempotencyKey,
    ModelInPath,
    NoQuery,
    PageQuery,
    ProportionsBody,
    ProportionsQuery,
    RowsBody,
    one_statement,
)
from meanmap.app.errors import Invalid, NotFound, TooLarge, Unsupported
from meanmap.app.services import bags
from meanmap.app.services.idempotency import Idempotency
from meanmap.core.errors import concerning, quoted

router = APIRouter(prefix="/models/{model}/bags", tags=["bags"], responses=documented())

InQuery = Annotated[BagQuery, Query()]


@router.put(
    "/{bag:path}",
    responses={
        201: {"model": replies.Bag, "description": "The bag is new."},
        **documented(TooLarge, Unsupported),
    },
    openapi_extra=openapi.body(BagBody, tables=True),
)
def put_bag(
    model: ModelInPath,
    bag: BagInPath,
    query: InQuery,
    body: Upload,
    state: State,
    response: Response,
) -> replies.Bag:
    """Creates or replaces a bag, its proportions included. The first bag creates the model."""
    read = partial(uploads.one_bag, bag, query, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        [stored], is_new = bags.put(state.backend, model, upload, new.proportions)
    response.status_code = 201 if is_new else 200
    return {**stored, "notes": new.notes}


@router.post("", responses=documented(TooLarge, Unsupported), openapi_extra=openapi.many_bags())
def put_bags(model: ModelInPath, _: NoQuery, body: Upload, state: State) -> replies.Bags:
    """Creates or replaces many bags, all or none, and keeps those that it does not name."""
    read = partial(uploads.many_bags, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        stored, _is_new = bags.put(state.backend, model, upload, new.proportions)
    return {"items": stored, "next_cursor": None, "skipped": new.skipped, "notes": new.notes}


@router.post(
    "/{bag:path}",
    responses=documented(NotFound, TooLarge, Unsupported),
    openapi_extra=openapi.body(RowsBody, tables=True),
)
def append_rows(
    model: ModelInPath,
    bag: BagInPath,
    query: InQuery,
    body: Upload,
    state: State,
    idempotency_key: IdempotencyKey = None,
) -> replies.Bag:
    """Adds rows to a bag, which keeps its proportions. New proportions are refused."""
    # Without `charset` unless it is set, so that a key from before it existed still matches.
    options = query.model_dump_json(exclude=None if query.charset else {"charset"})
    idempotency = Idempotency(idempotency_key, f"append {bag} {options} {body.digest()}")
    read = partial(uploads.one_bag, bag, query, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        if new.proportions[bag]:
            detail = f"Bag {quoted(bag)} keeps its proportions when rows are added. Use PATCH."
            raise Invalid("invalid_proportions", detail)
        return {**bags.append(state.backend, model, upload, idempotency), "notes": new.notes}


@router.patch(
    "/{bag:path}",
    responses=documented(NotFound, TooLarge, Unsupported),
    openapi_extra=openapi.body(ProportionsBody, required=False),
)
def set_proportions(
    model: ModelInPath,
    bag: BagInPath,
    query: Annotated[ProportionsQuery, Query()],
    body: Options,
    state: State,
) -> replies.Bag:
    """Changes a bag's proportions. `null` removes them."""
    with concerning(f"Bag {quoted(bag)}"):
        envelope = body.envelope(ProportionsBody, OPTIONS_LIMITS)
        proportions = one_statement(query, envelope)
    if proportions is None and "proportions" not in envelope.model_fields_set:
        raise Invalid("invalid_proportions", "Give `proportions`, or null to remove them.")
    return bags.set_proportions(state.backend, model, bag, proportions)


@router.get("", responses=documented(NotFound))
def list_bags(
    model: ModelInPath, query: Annotated[PageQuery, Query()], state: State
) -> replies.Page[replies.Bag]:
    return bags.page(state.backend, model, query.paging)


@router.get("/{bag:path}", responses=documented(NotFound))
def get_bag(model: ModelInPath, bag: BagInPath, _: NoQuery, state: State) -> replies.Bag:
    return bags.get(state.backend, model, bag)


@router.delete("/{bag:path}", status_code=204, responses=documented(NotFound))
def delete_bag(model: ModelInPath, bag: BagInPath, _: NoQuery, state: State) -> None:
    """Erases the rows and cancels unfinished fits that use them.

    A finished version may retain some of them: refit, then delete the versions that list the bag.
    """
    bags.delete(state.backend, model, bag)
