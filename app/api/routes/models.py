"""Models. The first bag creates one."""

from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app import replies
from meanmap.app.api.dependencies import Caller, State
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import ModelInPath, NoQuery, PageQuery
from meanmap.app.errors import NotFound
from meanmap.app.services import models

router = APIRouter(prefix="/models", tags=["models"], responses=documented())


@router.get("")
def list_models(
    query: Annotated[PageQuery, Query()], key: Caller, state: State
) -> replies.Page[replies.Model]:
    """Those that the key may use."""
    return models.page(state.backend, query.paging, key)


@router.get("/{model}", responses=documented(NotFound))
def get_model(model: ModelInPath, _: NoQuery, state: State) -> replies.Model:
    return models.get(state.backend, model)


@router.delete("/{model}", status_code=204, responses=documented(NotFound))
def delete_model(model: ModelInPath, _: NoQuery, state: State) -> None:
    """Erases its bags and versions, and stops its fits."""
    models.delete(state.backend, model)
