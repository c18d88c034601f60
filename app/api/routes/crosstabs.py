"""Cross-tabulations: how each group of a model's own rows divides among the labels."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from meanmap.app import media_types, replies
from meanmap.app.api import crosstab_outputs
from meanmap.app.api.dependencies import State
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import ModelInPath, VersionInPath
from meanmap.app.api.requests.versions import CrosstabQuery
from meanmap.app.errors import Conflict, NotFound
from meanmap.app.services import crosstabs

router = APIRouter(tags=["versions"], responses=documented(NotFound, Conflict))


@router.get(
    "/models/{model}/versions/{version}/crosstab",
    response_model=replies.Crosstab,
    responses={200: {"content": {media_types.CSV: {}}}},
)
def get_crosstab(
    model: ModelInPath,
    version: VersionInPath,
    query: Annotated[CrosstabQuery, Query()],
    state: State,
    request: Request,
) -> Response:
    """A table that the fit option `crosstabs` asked for. `Accept` may ask for CSV."""
    crosstab = crosstabs.get(state.backend, model, version, query.by)
    return crosstab_outputs.response(crosstab, query.per_bag, request.headers.get("accept", ""))
