"""Queries on bags."""

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.replies import Role
from meanmap.app.store import rows
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Bag, Model, VersionBag, in_utc, now
from meanmap.app.store.uploads import Upload
from meanmap.core.evidence.aggregates import AggregateOutline
from meanmap.core.evidence.proportions import LabelProportions

IDS_PER_QUERY = 10_000  # both databases limit a statement's parameters


def find(session: Session, model: Model, name: str) -> Bag | None:
    return session.scalar(_of(model).where(Bag.name == name))


def page(session: Session, model: Model, paging: Paging) -> Page[Bag]:
    return paging.of(session, _of(model), Bag.id)


class Summary(NamedTuple):
    id: int
    name: str
    row_count: int
    since: int
    role: Role
    proportions: Any
    counts: Any


def summaries(session: Session, model: Model) -> list[Summary]:
    """Return every bag as a plain row, which for many is far quicker than as an object."""
    query = _of(model).with_only_columns(Bag.id, Bag.name, Bag.row_count, Bag.since)
    return list(map(Summary._make, with_statements(session, query, Bag)))


def with_statements(
    session: Session, query: sa.Select[*tuple[Any, ...]], table: type[Bag | VersionBag]
) -> Iterator[tuple[Any, ...]]:
    """Yield the query's rows, each followed by its bag's role, proportions and counts.

    A million small bags have few distinct proportions, so equal ones are one object.
    """
    texts = sa.cast(table.proportions, sa.Text), sa.cast(table.counts, sa.Text)
    found = session.connection().execute(query.add_columns(table.role, *texts)).yield_per(10_000)
    parsed = cache(lambda text: text and json.loads(text))
    for *own, role, proportions, counts in found:
        yield *own, sys.intern(role), parsed(proportions), parsed(counts)


def times_of_change(session: Session, model: Model) -> dict[str, datetime]:
    found = session.execute(_of(model).with_only_columns(Bag.name, Bag.updated_at))
    return {name: in_utc(moment) for name, moment in found}


def parts_of(session: Session, model: Model, name: str) -> dict[str, Bag]:
    """Return, by label, the pure bags that are named `{name}/{label}`."""
    found = session.scalars(_of(model).where(Bag.name.startswith(f"{name}/", autoescape=True)))
    return {y: bag for bag in found if (y := pure_label(bag)) and bag.name == f"{name}/{y}"}


def pure_label(bag: Any) -> str | None:
    return LabelProportions(bag.proportions or {}).pure_label


def labels_of(bags: Iterable[Any], aggregates: Iterable[AggregateOutline]) -> list[str]:
    """Return the labels that a fit of these bags and aggregates would learn."""
    stated = {label for bag in bags if bag.role == "train" for label in bag.proportions or ()}
    return sorted(stated.union(*(aggregate.labels for aggregate in aggregates)))


def stated_proportions(bags: Iterable[Any]) -> dict[str, LabelProportions | None]:
    """Return, by name, the proportions of a model's bags or of a version's."""
    return {
        bag.name: bag.proportions and LabelProportions(bag.proportions, bag.counts) for bag in bags
    }


def row_count(session: Session, model: Model) -> int:
    return int(session.scalar(_of(model).with_only_columns(sa.func.sum(Bag.row_count))) or 0)


def put(
    session: Session,
    model: Model,
    upload: Upload,
    stated: Mapping[str, LabelProportions | None],
    roles: Mapping[str, Role],
    before: Sequence[Any],
) -> list[dict[str, Any]]:
    """Create or replace the bags that have rows, given the `summaries`, and return their values."""
    shared = {"model_id": model.id, "since": model.revision, "updated_at": now()}
    bags: list[dict[str, Any]] = [
        {"name": name, "row_count": count, **_columns(stated[name], roles[name]), **shared}
        for name, count in upload.filled.items()
    ]
    ids, since = {bag.name: bag.id for bag in before}, {bag.id: bag.since for bag in before}
    if replaced := [{**bag, "id": ids[bag["name"]]} for bag in bags if bag["name"] in ids]:
        session.execute(sa.update(Bag), replaced)
    if created := [bag for bag in bags if bag["name"] not in ids]:
        insert = sa.insert(Bag).returning(Bag.name, Bag.id).execution_options(render_nulls=True)
        ids |= dict(session.execute(insert, created).all())
    rows.outdate(session, model, {bag["id"]: since[bag["id"]] for bag in replaced})
    rows.add(session, model, upload, np.array([ids.get(name, 0) for name in upload.names]), {})
    return bags


def create(session: Session, model: Model, name: str, label: str, role: Role) -> Bag:
    """Return a new pure bag. The same transaction must give it rows."""
    values = _columns(LabelProportions({label: 1.0}), role)
    session.add(
        bag := Bag(model_id=model.id, name=name, row_count=0, since=model.revision, **values)
    )
    session.flush()
    return bag


def append(session: Session, model: Model, bags: Sequence[Bag], upload: Upload) -> None:
    """Add the upload's rows to its bags, which are given in the order of its names."""
    ids = np.array([bag.id for bag in bags])
    rows.add(session, model, upload, ids, {bag.name: bag.row_count for bag in bags})
    for bag in bags:
        bag.row_count, bag.has_keys = bag.row_count + upload.filled[bag.name], False
    session.flush()


def describe(session: Session, bag: Bag, stated: LabelProportions | None, role: Role) -> None:
    for name, value in _columns(stated, role).items():
        setattr(bag, name, value)
    session.flush()


def delete(session: Session, model: Model, bags: Collection[Any]) -> None:
    """Delete the bags. Their rows stay for as long as an unfinished fit awaits them."""
    if not (since := {bag.id: bag.since for bag in bags}):
        return
    ids = list(since)
    for start in range(0, len(ids), IDS_PER_QUERY):
        session.execute(sa.delete(Bag).where(Bag.id.in_(ids[start : start + IDS_PER_QUERY])))
    rows.outdate(session, model, since)
    if session.scalar(_of(model).limit(1)) is None:
        model.columns, model.declared_kinds = [], None


def _columns(stated: LabelProportions | None, role: Role) -> dict[str, Any]:
    proportions, counts = stated or (None, None)
    return {"proportions": proportions, "counts": counts, "role": role, "has_keys": False}


def _of(model: Model) -> sa.Select[Bag]:
    return sa.select(Bag).where(Bag.model_id == model.id)
