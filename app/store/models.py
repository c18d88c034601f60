"""Queries on models. Every write to a model's bags or versions begins with `lock`."""

from collections.abc import Callable, Mapping

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Model
from meanmap.core.data.names import found_among, respellings
from meanmap.core.data.table import RowKind
from meanmap.core.options import ColumnKind


def find(session: Session, name: str) -> Model | None:
    return session.scalar(sa.select(Model).where(Model.name == name))


def page(session: Session, paging: Paging, is_listed: Callable[[str], bool] | None) -> Page[Model]:
    query = sa.select(Model)
    if is_listed:  # not by LIKE, which on SQLite ignores case
        later = sa.select(Model.name).where(Model.id > paging.after).order_by(Model.id)
        names = list(filter(is_listed, session.scalars(later)))
        query = query.where(Model.name.in_(names[: paging.limit + 1]))
    return paging.of(session, query, Model.id)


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


def set_columns(model: Model, row_kind: RowKind, columns: list[str]) -> None:
    """Replace the model's columns. What was declared of them holds only if they stay the same."""
    is_same = len(found_among(columns, model.columns)) == len(columns) == len(model.columns)
    kinds = model.declared_kinds if is_same else None
    model.row_kind, model.columns, model.declared_kinds = row_kind, columns, None
    declare(model, kinds or {})


def declare(model: Model, kinds: Mapping[str, ColumnKind]) -> None:
    """Remember these kinds, in the model's spelling. Each is taken from any column that had it."""
    names, before = respellings(kinds, model.columns), model.declared_kinds or {}
    kept = {name: kind for name, kind in before.items() if kind not in kinds.values()}
    model.declared_kinds = kept | {names.get(name, name): kind for name, kind in kinds.items()}


def delete(session: Session, model: Model) -> None:
    """Delete it with all that it owns. A running fit stops when it finds its version gone."""
    session.delete(model)
