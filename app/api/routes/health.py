"""Probes and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from meanmap.app import metrics, replies
from meanmap.app.api.dependencies import Caller, State
from meanmap.app.api.problems import documented
from meanmap.app.services import health

router = APIRouter(tags=["health"])


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def live() -> replies.Health:
    """The process answers."""
    return {"status": "ok"}


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready")
async def ready() -> replies.Health:
    """The process found a current schema when it started, and takes requests.

    This holds while the database is down, because loaded versions keep predicting.
    """
    return {"status": "ok"}


@router.get("/health/workers", responses=documented())
def live_workers(state: State) -> replies.Workers:
    """503 if no worker is alive, in which case fits only wait."""
    return health.live_workers(state.backend)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(key: Caller, state: State) -> Response:
    """For Prometheus. A key that is limited to some models gets only their series."""
    is_shown = key.covers if key.is_limited else None
    text = metrics.exposition(state.backend.database, state.settings.worker_timeout, is_shown)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
