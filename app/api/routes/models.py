"""Models. The first bag creates one."""

from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app.api import replies
from meanmap.app.api.dependencies import Service
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import ModelInPath, NoQuery, PageQuery
from meanmap.app.errors import NotFound
from meanmap.app.store import models

router = APIRouter(prefix="/models", tags=["models"], responses=documented())


@router.get("")
def list_models(
    query: Annotated[PageQuery, Query()], service: Service
) -> replies.Page[replies.Model]:
    with service.database.reading() as session:
        page = models.page(session, query.paging)
        items = [replies.Model.of(session, model, service.settings) for model in page.rows]
        return replies.Page(items=items, next_cursor=page.next_cursor)


@router.get("/{model}", responses=documented(NotFound))
def get_model(model: ModelInPath, _: NoQuery, service: Service) -> replies.Model:
    with service.database.reading() as session:
        return replies.Model.of(session, models.get(session, model), service.settings)


@router.delete("/{model}", status_code=204, responses=documented(NotFound))
def delete_model(model: ModelInPath, _: NoQuery, service: Service) -> None:
    """Erases its bags and versions, and stops its fits."""
    with service.database.writing() as session:
        models.delete(session, models.lock(session, model))
    service.shelf.refresh(model)
