"""Queries on models. Every write to a model's bags or versions begins with `lock`."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Model


def find(session: Session, name: str) -> Model | None:
    return session.scalar(sa.select(Model).where(Model.name == name))


def page(session: Session, paging: Paging) -> Page[Model]:
    return paging.of(session, sa.select(Model), Model.id)


def lock(session: Session, name: str) -> Model | None:
    """Wait for other writes to the model, and hold them off until the session commits."""
    update = sa.update(Model).where(Model.name == name).values(revision=Model.revision + 1)
    return session.scalar(update.returning(Model))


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
    """Delete it with its bags and versions. A running fit stops when it finds its version gone."""
    session.delete(model)
