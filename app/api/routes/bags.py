"""Bags: rows, and the proportions of the labels among them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app.api import openapi, replies, uploads
from meanmap.app.api.dependencies import OPTIONS_LIMITS, Options, Service, Upload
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
from meanmap.app.store import bags, models, receipts
from meanmap.core.errors import concerning, quoted

router = APIRouter(prefix="/models/{model}/bags", tags=["bags"], responses=documented())

InQuery = Annotated[BagQuery, Query()]


@router.put(
    "/{bag:path}",
    responses={
        201: {"model": replies.UploadedBag, "description": "The bag is new."},
        **documented(TooLarge, Unsupported),
    },
    openapi_extra=openapi.body(BagBody, tables=True),
)
def put_bag(
    model: ModelInPath,
    bag: BagInPath,
    query: InQuery,
    body: Upload,
    service: Service,
    response: Response,
) -> replies.UploadedBag:
    """Creates or replaces a bag, its proportions included. The first bag creates the model."""
    read = partial(uploads.one_bag, bag, query, service.settings)
    with (
        uploads.packed(read, body, service.helpers) as (new, upload),
        service.database.writing() as session,
    ):
        owner = models.lock_or_create(session, model)
        response.status_code = 200 if bags.find(session, owner, bag) else 201
        [stored] = bags.put(session, owner, upload, new.proportions, service.settings)
    return replies.UploadedBag(**stored, notes=new.notes)


@router.post("", responses=documented(TooLarge, Unsupported), openapi_extra=openapi.many_bags())
def put_bags(model: ModelInPath, _: NoQuery, body: Upload, service: Service) -> replies.Bags:
    """Creates or replaces many bags, all or none, and keeps those that it does not name."""
    read = partial(uploads.many_bags, service.settings)
    with (
        uploads.packed(read, body, service.helpers) as (new, upload),
        service.database.writing() as session,
    ):
        owner = models.lock_or_create(session, model)
        stored = bags.put(session, owner, upload, new.proportions, service.settings)
    return replies.Bags.model_validate(
        {"items": stored, "skipped": new.skipped, "notes": new.notes}
    )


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
    service: Service,
    idempotency_key: IdempotencyKey = None,
) -> replies.UploadedBag:
    """Adds rows to a bag, which keeps its proportions. New proportions are refused."""
    # Without `charset` unless it is set, so that a key from before it existed still matches.
    options = query.model_dump_json(exclude=None if query.charset else {"charset"})
    fingerprint = f"append {bag} {options} {body.digest()}"
    read = partial(uploads.one_bag, bag, query, service.settings)
    with (
        uploads.packed(read, body, service.helpers) as (new, upload),
        service.database.writing() as session,
    ):
        if new.proportions[bag]:
            detail = f"Bag {quoted(bag)} keeps its proportions when rows are added. Use PATCH."
            raise Invalid("invalid_proportions", detail)
        owner = models.lock(session, model)

        def append() -> replies.UploadedBag:
            grown = bags.append(session, owner, upload, service.settings)
            return replies.UploadedBag.model_validate(grown).model_copy(update={"notes": new.notes})

        return receipts.once(
            session, owner, idempotency_key, fingerprint, replies.UploadedBag, append
        )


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
    service: Service,
) -> replies.Bag:
    """Changes a bag's proportions. `null` removes them."""
    with concerning(f"Bag {quoted(bag)}"):
        envelope = body.envelope(ProportionsBody, OPTIONS_LIMITS)
        proportions = one_statement(query, envelope)
    if proportions is None and "proportions" not in envelope.model_fields_set:
        raise Invalid("invalid_proportions", "Give `proportions`, or null to remove them.")
    with service.database.writing() as session:
        changed = bags.set_proportions(session, models.lock(session, model), bag, proportions)
        return replies.Bag.model_validate(changed)


@router.get("", responses=documented(NotFound))
def list_bags(
    model: ModelInPath, query: Annotated[PageQuery, Query()], service: Service
) -> replies.Page[replies.Bag]:
    with service.database.reading() as session:
        page = bags.page(session, models.get(session, model), query.paging)
        items = [replies.Bag.model_validate(bag) for bag in page.rows]
        return replies.Page(items=items, next_cursor=page.next_cursor)


@router.get("/{bag:path}", responses=documented(NotFound))
def get_bag(model: ModelInPath, bag: BagInPath, _: NoQuery, service: Service) -> replies.Bag:
    with service.database.reading() as session:
        return replies.Bag.model_validate(bags.get(session, models.get(session, model), bag))


@router.delete("/{bag:path}", status_code=204, responses=documented(NotFound))
def delete_bag(model: ModelInPath, bag: BagInPath, _: NoQuery, service: Service) -> None:
    """Erases the rows and cancels unfinished fits that use them.

    A finished version may retain some of them: refit, then delete the versions that list the bag.
    """
    with service.database.writing() as session:
        bags.delete(session, models.lock(session, model), bag)
