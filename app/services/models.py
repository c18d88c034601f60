"""Reads and deletes models. The first bag, or an import, creates one."""

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.services.backend import Backend
from meanmap.app.services.key_cache import Key
from meanmap.app.services.lookups import get_model, get_version
from meanmap.app.services.preflight import preflight, with_declared_kinds
from meanmap.app.settings import Limits
from meanmap.app.store import models
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import Model, timestamp
from meanmap.core.options import FitOptions


def page(backend: Backend, paging: Paging, key: Key) -> replies.Page[replies.Model]:
    with backend.database.reading() as session:
        found = models.page(session, paging, key.covers if key.is_limited else None)
        items = [_reply(session, model, backend.settings) for model in found.rows]
        return {"items": items, "next_cursor": found.next_cursor}


def get(backend: Backend, name: str) -> replies.Model:
    with backend.database.reading() as session:
        return _reply(session, get_model(session, name), backend.settings)


def delete(backend: Backend, name: str) -> None:
    with backend.database.writing() as session:
        models.delete(session, get_model(session, name, lock=True))
    backend.cache.refresh(name)


def _reply(session: Session, model: Model, limits: Limits) -> replies.Model:
    checked = preflight(session, model, with_declared_kinds(FitOptions(), model), limits)
    labels, columns = checked.labels, model.columns
    if not columns and model.active_version:  # it has no bags, as after an import
        active = get_version(session, model, model.active_version)
        labels, columns = active.labels, list(active.columns)
    return {
        "name": model.name,
        "labels": labels,
        "row_kind": model.row_kind,
        "columns": columns,
        "declared_kinds": {**(model.declared_kinds or {})},
        "inferred_kinds": {**checked.columns},
        "embeddings": limits.embeddings,
        "active_version": model.active_version,
        "fittable": not checked.problems,
        "problems": [{"code": one.code, "detail": one.detail} for one in checked.problems],
        "created_at": timestamp(model.created_at),
    }
