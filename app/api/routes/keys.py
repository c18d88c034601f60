"""Keys, which only an admin key for all models may manage."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import replies
from meanmap.app.api import openapi
from meanmap.app.api.dependencies import OPTIONS_LIMITS, Options, State
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import NoQuery, PageQuery
from meanmap.app.api.requests.keys import KeyBody, KeyInPath
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.services import keys

router = APIRouter(prefix="/keys", tags=["keys"], responses=documented())


@router.post(
    "",
    status_code=201,
    responses=documented(Conflict, TooLarge, Unsupported),
    openapi_extra=openapi.body(KeyBody),
)
def create_key(_: NoQuery, body: Options, state: State, response: Response) -> replies.NewKey:
    """Returns the key, this once. From the first key on, every caller needs one."""
    asked = body.envelope(KeyBody, OPTIONS_LIMITS)
    response.headers["Cache-Control"] = "no-store"
    return keys.create(state.backend, asked.name, asked.role, asked.models)


@router.get("")
def list_keys(query: Annotated[PageQuery, Query()], state: State) -> replies.Page[replies.Key]:
    """Oldest first, without the revoked ones and those from the environment."""
    return keys.page(state.backend, query.paging)


@router.delete("/{name}", status_code=204, responses=documented(NotFound, Conflict))
def revoke_key(name: KeyInPath, _: NoQuery, state: State) -> None:
    """Every process refuses the key within 2 seconds."""
    keys.revoke(state.backend, name)
