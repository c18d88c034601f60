"""Fits, the versions that they make, and which of those is active."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from meanmap.app.api import openapi, replies
from meanmap.app.api.dependencies import OPTIONS_LIMITS, Options, Service
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    ActiveBody,
    FitBody,
    IdempotencyKey,
    ModelInPath,
    NoQuery,
    PruneBody,
    VersionInPath,
    VersionsQuery,
    WaitQuery,
)
from meanmap.app.errors import Busy, Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.store import models, receipts, versions
from meanmap.app.store.tables import UNFINISHED

router = APIRouter(prefix="/models/{model}", tags=["versions"], responses=documented(NotFound))

POLL_SECONDS = 0.2


@router.post(
    "/fit",
    status_code=202,
    responses=documented(Busy, TooLarge, Unsupported),
    openapi_extra=openapi.body(FitBody, required=False),
)
def fit(
    model: ModelInPath,
    _: NoQuery,
    body: Options,
    service: Service,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> replies.Version:
    """Queues a fit of the bags as they are now. Bags that cannot be fitted are refused here."""
    options = body.envelope(FitBody, OPTIONS_LIMITS)
    fingerprint = f"fit {options.model_dump_json()}"
    with service.database.writing() as session:
        owner = models.lock(session, model)

        def request() -> replies.Version:
            version = versions.request(session, service.queue, owner, options, service.settings)
            return replies.Version.of(session, owner, version)

        reply = receipts.once(
            session, owner, idempotency_key, fingerprint, replies.Version, request
        )
    response.headers["Location"] = f"/models/{model}/versions/{reply.version}"
    return reply


@router.get("/versions")
def list_versions(
    model: ModelInPath, query: Annotated[VersionsQuery, Query()], service: Service
) -> replies.Page[replies.Version]:
    """Oldest first."""
    with service.database.reading() as session:
        owner = models.get(session, model)
        page = versions.page(session, owner, query.paging, query.bag)
        items = [replies.Version.of(session, owner, version) for version in page.rows]
        return replies.Page(items=items, next_cursor=page.next_cursor)


@router.get("/versions/{version}")
async def get_version(
    model: ModelInPath,
    version: VersionInPath,
    query: Annotated[WaitQuery, Query()],
    service: Service,
    request: Request,
) -> replies.Version:
    """With `wait`, answers when the fit ends or the time is up, whichever is first."""

    def look(impatient: bool) -> replies.Version | None:
        with service.database.reading() as session:
            found = versions.get(session, owner := models.get(session, model), version)
            ended = found.status not in UNFINISHED
            return replies.Version.of(session, owner, found) if ended or impatient else None

    deadline = time.monotonic() + query.wait
    while True:
        left = deadline - time.monotonic()
        impatient = left <= 0 or service.stopping.is_set() or await request.is_disconnected()
        if reply := await run_in_threadpool(look, impatient):
            break
        await asyncio.sleep(min(POLL_SECONDS, left))
    if reply.active:  # whoever has seen that expects their next prediction to come from it
        await run_in_threadpool(service.shelf.refresh, model)
    return reply


@router.post("/versions/{version}/cancel", responses=documented(Conflict))
def cancel_version(
    model: ModelInPath, version: VersionInPath, _: NoQuery, service: Service
) -> replies.Version:
    with service.database.writing() as session:
        owner = models.lock(session, model)
        return replies.Version.of(session, owner, versions.cancel(session, owner, version))


@router.delete("/versions/{version}", status_code=204, responses=documented(Conflict))
def delete_version(
    model: ModelInPath, version: VersionInPath, _: NoQuery, service: Service
) -> None:
    """Stops its fit, if that is under way. The active version cannot be deleted."""
    with service.database.writing() as session:
        versions.delete(session, models.lock(session, model), version)
    service.shelf.refresh(model)


@router.post(
    "/prune", responses=documented(TooLarge, Unsupported), openapi_extra=openapi.body(PruneBody)
)
def prune_versions(
    model: ModelInPath, _: NoQuery, body: Options, service: Service
) -> replies.Pruned:
    """Deletes the versions whose fit has ended, but for the active one and the newest ready."""
    keep = body.envelope(PruneBody, OPTIONS_LIMITS).keep
    with service.database.writing() as session:
        deleted = versions.prune(session, models.lock(session, model), keep)
    service.shelf.refresh(model)
    return replies.Pruned(deleted=deleted)


@router.put(
    "/active",
    responses=documented(Conflict, TooLarge, Unsupported),
    openapi_extra=openapi.body(ActiveBody),
)
def activate_version(
    model: ModelInPath, _: NoQuery, body: Options, service: Service
) -> replies.Version:
    """Promotes a version, or rolls back to one. Every process follows within 2 seconds."""
    number = body.envelope(ActiveBody, OPTIONS_LIMITS).version
    with service.database.writing() as session:
        owner = models.lock(session, model)
        reply = replies.Version.of(session, owner, versions.activate(session, owner, number))
    service.shelf.refresh(model)
    return reply
