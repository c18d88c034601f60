"""Fits, the versions that they make, and which of those is active."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from meanmap.app import replies
from meanmap.app.api import openapi
from meanmap.app.api.dependencies import OPTIONS_LIMITS, AppState, Options, State
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import IdempotencyKey, ModelInPath, NoQuery, VersionInPath
from meanmap.app.api.requests.versions import (
    ActiveBody,
    FitBody,
    PruneBody,
    VersionsQuery,
    WaitQuery,
)
from meanmap.app.errors import Busy, Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.services import columns, pruning, versions
from meanmap.app.services.idempotency import Idempotency

router = APIRouter(prefix="/models/{model}", tags=["versions"], responses=documented(NotFound))

POLL_SECONDS = 0.2


def location(state: AppState, version: replies.Version) -> str:
    return f"{state.settings.root_path}/models/{version['model']}/versions/{version['version']}"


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
    state: State,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> replies.Version:
    """Queues a fit of the bags as they are now. Bags that cannot be fitted are refused here."""
    options = body.envelope(FitBody, OPTIONS_LIMITS)
    idempotency = Idempotency(idempotency_key, f"fit {options.fingerprint()}")
    reply = versions.request_fit(state.backend, model, options, idempotency, options.like)
    response.headers["Location"] = location(state, reply)
    return reply


@router.get("/versions")
def list_versions(
    model: ModelInPath, query: Annotated[VersionsQuery, Query()], state: State
) -> replies.Page[replies.Version]:
    """Oldest first."""
    return versions.page(state.backend, model, query.paging, query.bag, query.aggregate)


@router.get("/versions/{version}")
async def get_version(
    model: ModelInPath,
    version: VersionInPath,
    query: Annotated[WaitQuery, Query()],
    state: State,
    request: Request,
) -> replies.Version:
    """With `wait`, answers when the fit ends or the time is up, whichever is first."""
    deadline = time.monotonic() + query.wait
    while (
        (left := deadline - time.monotonic()) > 0
        and not state.stopping.is_set()
        and not await request.is_disconnected()
        and not await run_in_threadpool(versions.has_ended, state.backend, model, version)
    ):
        await asyncio.sleep(min(POLL_SECONDS, left))
    return await run_in_threadpool(versions.get, state.backend, model, version)


@router.get("/versions/{version}/columns", responses=documented(Conflict))
def list_columns(
    model: ModelInPath, version: VersionInPath, _: NoQuery, state: State
) -> replies.Page[replies.Column]:
    """Each column's kind, a typical value, and the categories that the version knows."""
    return {"items": columns.of_version(state.backend, model, version), "next_cursor": None}


@router.post("/versions/{version}/cancel", responses=documented(Conflict))
def cancel_version(
    model: ModelInPath, version: VersionInPath, _: NoQuery, state: State
) -> replies.Version:
    return versions.cancel(state.backend, model, version)


@router.delete("/versions/{version}", status_code=204, responses=documented(Conflict))
def delete_version(model: ModelInPath, version: VersionInPath, _: NoQuery, state: State) -> None:
    """Stops its fit, if that is under way. The active version cannot be deleted."""
    versions.delete(state.backend, model, version)


@router.post(
    "/prune", responses=documented(TooLarge, Unsupported), openapi_extra=openapi.body(PruneBody)
)
def prune_versions(model: ModelInPath, _: NoQuery, body: Options, state: State) -> replies.Pruned:
    """Deletes old versions, old bags or both. The active version stays, and goes on answering."""
    asked = body.envelope(PruneBody, OPTIONS_LIMITS)
    return pruning.prune(state.backend, model, asked.keep, asked.bags, asked.age)


@router.put(
    "/active",
    responses=documented(Conflict, TooLarge, Unsupported),
    openapi_extra=openapi.body(ActiveBody),
)
def activate_version(
    model: ModelInPath, _: NoQuery, body: Options, state: State
) -> replies.Version:
    """Promotes a version, or rolls back to one. Every process follows within 2 seconds."""
    number = body.envelope(ActiveBody, OPTIONS_LIMITS).version
    return versions.activate(state.backend, model, number)
