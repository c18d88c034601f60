"""Queries on models. Every write to a model's bags or versions begins with `lock`."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from meanmap.app.errors import NotFound
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Model
from meanmap.core.errors import quoted


def get(session: Session, name: str) -> Model:
    return _found(session.scalar(sa.select(Model).where(Model.name == name)), name)


def page(session: Session, paging: Paging) -> Page[Model]:
    return paging.of(session, sa.select(Model), Model.id)


def lock(session: Session, name: str) -> Model:
    """Wait for other writes to the model, and hold them off until the session commits."""
    update = sa.update(Model).where(Model.name == name).values(revision=Model.revision + 1)
    return _found(session.scalar(update.returning(Model)), name)


def lock_or_create(session: Session, name: str) -> Model:
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    upsert = (
        dialect.insert(Model)
        .values(name=name)
        .on_conflict_do_update(index_elements=["name"], set_={"revision": Model.revision + 1})
    )
    model: Model = session.scalars(upsert.returning(Model)).one()
    return model


def delete(session: Session, model: Model) -> None:
    """Its bags and versions go with it, and a running fit stops when it finds its version gone."""
    session.delete(model)


def _found(model: Model | None, name: str) -> Model:
    if model is None:
        raise NotFound("model_not_found", f"There is no model {quoted(name)}. Upload a bag first.")
    return model
