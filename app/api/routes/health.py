"""Probes and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from meanmap.app import metrics
from meanmap.app.api import replies
from meanmap.app.api.dependencies import Service
from meanmap.app.api.problems import documented
from meanmap.app.errors import Unavailable
from meanmap.app.store import versions, workers

router = APIRouter(tags=["health"])


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def live() -> replies.Health:
    """The process answers."""
    return replies.Health()


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready")
async def ready() -> replies.Health:
    """The process found a current schema when it started, and takes requests.

    This holds while the database is down, because loaded versions keep predicting.
    """
    return replies.Health()


@router.get("/health/workers", responses=documented())
def live_workers(service: Service) -> replies.Workers:
    """503 if no worker is alive, in which case fits only wait."""
    with service.database.reading() as session:
        alive = workers.alive(session, service.settings.worker_timeout)
        queued = versions.count_by_status(session)["queued"]
    if not alive:
        detail = f"No worker is alive, so fits wait ({queued} now). Start `meanmap worker`."
        raise Unavailable("no_worker", detail)
    return replies.Workers(workers=alive, queued_fits=queued)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(service: Service) -> Response:
    """For Prometheus."""
    text = metrics.exposition(service.database, service.settings.worker_timeout)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
