"""Drift: what a version's recent traffic looks like."""

from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app import replies
from meanmap.app.api.dependencies import State
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import ModelInPath
from meanmap.app.api.requests.versions import DriftQuery
from meanmap.app.errors import Conflict, NotFound
from meanmap.app.services import drift

router = APIRouter(tags=["versions"], responses=documented(NotFound, Conflict))


@router.get("/models/{model}/drift")
def get_drift(
    model: ModelInPath, query: Annotated[DriftQuery, Query()], state: State
) -> replies.Drift:
    """The label proportions of about the last 1,000 rows, and whether those rows have drifted."""
    return drift.get(state.backend, model, query.version)
