"""Queries on bags."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store import rows
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Bag, Model, now
from meanmap.app.store.uploads import Upload
from meanmap.core.evidence.proportions import LabelProportions


def find(session: Session, model: Model, name: str) -> Bag | None:
    return session.scalar(_of(model).where(Bag.name == name))


def page(session: Session, model: Model, paging: Paging) -> Page[Bag]:
    return paging.of(session, _of(model), Bag.id)


def summaries(session: Session, model: Model) -> Sequence[Any]:
    """Return every bag as a plain row, which for many is far quicker than as an object."""
    columns = Bag.id, Bag.name, Bag.proportions, Bag.counts, Bag.row_count, Bag.since
    return session.execute(_of(model).with_only_columns(*columns)).all()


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
    before: Sequence[Any],
) -> list[dict[str, Any]]:
    """Create or replace the bags that have rows, given the `summaries`, and return their values."""
    shared = {"model_id": model.id, "since": model.revision, "updated_at": now()}
    bags: list[dict[str, Any]] = [
        {"name": name, "row_count": count, **_columns(stated[name]), **shared}
        for name, count in upload.filled.items()
    ]
    ids, since = {bag.name: bag.id for bag in before}, {bag.id: bag.since for bag in before}
    if replaced := [{**bag, "id": ids[bag["name"]]} for bag in bags if bag["name"] in ids]:
        session.execute(sa.update(Bag), replaced)
    if created := [bag for bag in bags if bag["name"] not in ids]:
        insert = sa.insert(Bag).returning(Bag.name, Bag.id).execution_options(render_nulls=True)
        ids |= dict(session.execute(insert, created).all())
    rows.outdate(session, model, {bag["id"]: since[bag["id"]] for bag in replaced})
    rows.add(session, model, upload, np.array([ids.get(name, 0) for name in upload.names]))
    return bags


def append(session: Session, model: Model, bag: Bag, upload: Upload) -> None:
    rows.add(session, model, upload, np.array([bag.id]), rows_before=bag.row_count)
    bag.row_count += upload.filled[bag.name]
    session.flush()


def set_proportions(session: Session, bag: Bag, stated: LabelProportions | None) -> None:
    bag.proportions, bag.counts = _columns(stated).values()
    session.flush()


def delete(session: Session, model: Model, bag: Bag) -> None:
    session.delete(bag)
    rows.outdate(session, model, {bag.id: bag.since})
    if session.scalar(_of(model).limit(1)) is None:
        model.columns = []


def _columns(stated: LabelProportions | None) -> dict[str, Any]:
    return {"proportions": stated and stated.fractions, "counts": stated and stated.counts}


def _of(model: Model) -> sa.Select[Bag]:
    return sa.select(Bag).where(Bag.model_id == model.id)
