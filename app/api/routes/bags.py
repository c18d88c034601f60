"""Bags: rows, and the proportions of the labels among them."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import replies
from meanmap.app.api import openapi, table_uploads, uploads
from meanmap.app.api.dependencies import OPTIONS_LIMITS, Options, State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.bags import (
    BagBody,
    BagQuery,
    ProportionsBody,
    ProportionsQuery,
    one_role,
)
from meanmap.app.api.requests.common import (
    BagInPath,
    IdempotencyKey,
    ModelInPath,
    NoQuery,
    PageQuery,
)
from meanmap.app.api.requests.rows import RowsBody
from meanmap.app.api.requests.statements import one_statement
from meanmap.app.errors import Conflict, Invalid, NotFound, TooLarge, Unsupported
from meanmap.app.services import bags
from meanmap.app.services.idempotency import Idempotency
from meanmap.core.errors import concerning, quoted

router = APIRouter(prefix="/models/{model}/bags", tags=["bags"], responses=documented())

InQuery = Annotated[BagQuery, Query()]


@router.put(
    "/{bag:path}",
    responses={
        201: {"model": replies.Bag | replies.Bags, "description": "A bag is new."},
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
) -> replies.Bag | replies.Bags:
    """Creates or replaces a bag, with its proportions and role. The first creates the model."""
    split = None if query.label_column is None else bag
    with uploads.packed(_reader(model, bag, query, state), body, state.executor) as (new, upload):
        stored = bags.put(state.backend, model, upload, new.proportions, new.roles, split)
    response.status_code = 201 if stored.any_is_new else 200
    notes = new.notes + stored.notes
    if split:
        return {"items": stored.bags, "next_cursor": None, "skipped": [], "notes": notes}
    return {**stored.bags[0], "notes": notes}


@router.post(
    "", responses=documented(Conflict, TooLarge, Unsupported), openapi_extra=openapi.many_bags()
)
def put_bags(model: ModelInPath, _: NoQuery, body: Upload, state: State) -> replies.Bags:
    """Creates or replaces many bags, all or none, and by default keeps the others."""
    read = partial(table_uploads.many_bags, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        stored = bags.put(
            state.backend,
            model,
            upload,
            new.proportions,
            new.roles,
            None,
            new.kinds,
            new.other_bags,
        )
    notes = new.notes + stored.notes
    return {"items": stored.bags, "next_cursor": None, "skipped": new.skipped, "notes": notes}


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
) -> replies.Bag | replies.Bags:
    """Adds rows to a bag, which keeps its proportions and role. New ones are refused."""
    # These count only if they are set, so that a key from before they existed still matches.
    unset = {name for name in ("charset", "role", "label_column") if not getattr(query, name)}
    options = query.model_dump_json(exclude=unset)
    idempotency = Idempotency(idempotency_key, f"append {bag} {options} {body.digest()}")
    with uploads.packed(_reader(model, bag, query, state), body, state.executor) as (new, upload):
        if new.proportions.get(bag):
            detail = f"Bag {quoted(bag)} keeps its proportions when rows are added. Use PATCH."
            raise Invalid("invalid_proportions", detail)
        [role] = set(new.roles.values())
        if query.label_column is None:
            stored = bags.append(state.backend, model, upload, role, idempotency)
            return {**stored, "notes": new.notes}
        page = bags.append_split(state.backend, model, upload, role, bag, idempotency)
        return {**page, "skipped": [], "notes": new.notes}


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
    """Changes a bag's proportions, its role or both. `null` removes the proportions."""
    with concerning(f"Bag {quoted(bag)}"):
        envelope = body.envelope(ProportionsBody, OPTIONS_LIMITS)
        proportions, role = one_statement(query, envelope), one_role(query, envelope)
    if proportions or "proportions" in envelope.model_fields_set:
        return bags.describe(state.backend, model, bag, proportions, role)
    if role is None:
        detail = "Give `proportions`, or null to remove them, or a `role`."
        raise Invalid("invalid_proportions", detail)
    return bags.describe(state.backend, model, bag, ..., role)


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


def _reader(model: str, bag: str, query: BagQuery, state: State) -> Callable[..., uploads.NewBags]:
    if query.label_column is None:
        return partial(uploads.one_bag, bag, query, state.settings)
    return partial(uploads.split_bag, bag, query, bags.labels(state.backend, model), state.settings)
