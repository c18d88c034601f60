"""Probes."""

from fastapi import APIRouter

from meanmap.app.api.replies import Health

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/ready")
async def ready() -> Health:
    """The process found a current schema when it started, and takes requests.

    This holds while the database is down, because loaded versions keep predicting.
    """
    return Health()
