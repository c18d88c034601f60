"""Bags: rows, and the proportions of the labels among them."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app.api import openapi, replies
from meanmap.app.api.dependencies import Options, Service, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    BagBody,
    BagInPath,
    BagsBody,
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
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.store import bags, chunks, models, receipts
from meanmap.app.store.bags import NewBag
from meanmap.core.errors import concerning, listed, quoted

router = APIRouter(prefix="/models/{model}/bags", tags=["bags"], responses=documented())

InQuery = Annotated[ProportionsQuery, Query()]


@router.put(
    "/{bag:path}",
    responses={
        201: {"model": replies.Bag, "description": "The bag is new."},
        **documented(TooLarge, Unsupported),
    },
    openapi_extra=openapi.body(BagBody, csv=True),
)
def put_bag(
    model: ModelInPath,
    bag: BagInPath,
    query: InQuery,
    body: Upload,
    service: Service,
    response: Response,
) -> replies.Bag:
    """Creates or replaces a bag, its proportions included. The first bag creates the model."""
    new = _read_bag(bag, query, body)
    with service.database.writing() as session:
        owner = models.lock_or_create(session, model)
        response.status_code = 200 if bags.find(session, owner, bag) else 201
        return replies.Bag.model_validate(bags.put(session, owner, [new])[0])


@router.post("", responses=documented(TooLarge, Unsupported), openapi_extra=openapi.body(BagsBody))
def put_bags(
    model: ModelInPath, _: NoQuery, body: Upload, service: Service
) -> replies.Page[replies.Bag]:
    """Creates or replaces many bags, all or none, and keeps those that it does not name."""
    sent = envelopes.read(body, BagsBody).bags
    if repeated := [name for name, count in Counter(bag.name for bag in sent).items() if count > 1]:
        raise Invalid("duplicate_bag", f"Bag {listed(repeated)} appears twice. Merge or rename.")
    new = []
    for bag in sent:
        with concerning(f"Bag {quoted(bag.name)}"):
            new.append(NewBag(bag.name, bag.read(), chunks.Upload.of([bag.table()])))
    with service.database.writing() as session:
        stored = bags.put(session, models.lock_or_create(session, model), new)
        return replies.Page(items=[replies.Bag.model_validate(bag) for bag in stored])


@router.post(
    "/{bag:path}",
    responses=documented(NotFound, TooLarge, Unsupported),
    openapi_extra=openapi.body(RowsBody, csv=True),
)
def append_rows(
    model: ModelInPath,
    bag: BagInPath,
    query: InQuery,
    body: Upload,
    service: Service,
    idempotency_key: IdempotencyKey = None,
) -> replies.Bag:
    """Adds rows to a bag, which keeps its proportions. New proportions are refused."""
    new = _read_bag(bag, query, body)
    if new.proportions:
        detail = (
            f"Bag {quoted(bag)} keeps its proportions when rows are added. Use PATCH for those."
        )
        raise Invalid("invalid_proportions", detail)
    fingerprint = f"append {bag} {body.digest()}"
    with service.database.writing() as session:
        owner = models.lock(session, model)

        def append() -> replies.Bag:
            return replies.Bag.model_validate(bags.append(session, owner, bag, new.rows))

        return receipts.once(session, owner, idempotency_key, fingerprint, replies.Bag, append)


@router.patch(
    "/{bag:path}",
    responses=documented(NotFound, TooLarge, Unsupported),
    openapi_extra=openapi.body(ProportionsBody, required=False),
)
def set_proportions(
    model: ModelInPath, bag: BagInPath, query: InQuery, body: Options, service: Service
) -> replies.Bag:
    """Changes a bag's proportions. `null` removes them."""
    with concerning(f"Bag {quoted(bag)}"):
        envelope = envelopes.read(body, ProportionsBody)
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


def _read_bag(name: str, query: ProportionsQuery, body: Body) -> NewBag:
    with concerning(f"Bag {quoted(name)}"):
        envelope = envelopes.read(body, BagBody) if body.is_json else None
        proportions = one_statement(query, envelope)
        tables = [envelope.table()] if envelope else body.tables()
        return NewBag(name, proportions, chunks.Upload.of(tables))
