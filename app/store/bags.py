"""Queries on bags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.errors import Invalid, NotFound, TooLarge
from meanmap.app.settings import Limits
from meanmap.app.store import rows, runs
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Bag, Model, now
from meanmap.app.store.uploads import Upload
from meanmap.core.bags.known import Bags, obstacles
from meanmap.core.bags.proportions import Proportions
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.columns import Kind, column_kinds
from meanmap.core.features.names import respellings
from meanmap.core.features.table import HOW_TO_SEND
from meanmap.core.options import FitOptions


@dataclass(frozen=True)
class Outlook:
    """What a fit of a model's bags would work with, and what would stop it."""

    bags: Sequence[Any]  # each has a bag's id, name, proportions, row_count and since
    labels: list[str]
    columns: dict[str, Kind]
    problems: list[InputError]


def find(session: Session, model: Model, name: str) -> Bag | None:
    return session.scalar(_of(model).where(Bag.name == name))


def get(session: Session, model: Model, name: str) -> Bag:
    if (bag := find(session, model, name)) is None:
        detail = (
            f"Model {quoted(model.name)} has no bag {quoted(name)}. Check the name, or upload it."
        )
        raise NotFound("bag_not_found", detail)
    return bag


def page(session: Session, model: Model, paging: Paging) -> Page[Bag]:
    return paging.of(session, _of(model), Bag.id)


def put(
    session: Session,
    model: Model,
    upload: Upload,
    proportions: Mapping[str, Proportions | None],
    limits: Limits,
) -> list[dict[str, Any]]:
    """Create or replace the bags that have rows. Replacing all at once may change the columns."""
    shared = {"model_id": model.id, "since": model.revision, "updated_at": now()}
    bags: list[dict[str, Any]] = [
        {"name": name, "proportions": proportions[name], "row_count": count, **shared}
        for name, count in zip(upload.names, upload.row_counts.tolist(), strict=True)
        if count
    ]
    before = session.execute(_of(model).with_only_columns(Bag.name, Bag.id, Bag.since)).all()
    ids, since = {bag.name: bag.id for bag in before}, {bag.id: bag.since for bag in before}
    if ids.keys() <= {bag["name"] for bag in bags}:
        model.row_kind, model.columns = upload.parts[0].kind, list(upload.parts[0].survey)
    _check_columns(model, upload)

    if replaced := [{**bag, "id": ids[bag["name"]]} for bag in bags if bag["name"] in ids]:
        session.execute(sa.update(Bag), replaced)
    if created := [bag for bag in bags if bag["name"] not in ids]:
        insert = sa.insert(Bag).returning(Bag.name, Bag.id).execution_options(render_nulls=True)
        ids |= dict(session.execute(insert, created).all())
    _check_row_count(session, model, limits)
    rows.outdate(session, model, {bag["id"]: since[bag["id"]] for bag in replaced})
    rows.add(session, model, upload, np.array([ids.get(name, 0) for name in upload.names]))
    return bags


def append(session: Session, model: Model, upload: Upload, limits: Limits) -> Bag:
    bag = get(session, model, upload.names[0])
    _check_columns(model, upload)
    rows_before, bag.row_count = bag.row_count, bag.row_count + int(upload.row_counts[0])
    _check_row_count(session, model, limits)
    rows.add(session, model, upload, np.array([bag.id]), rows_before)
    return bag


def set_proportions(
    session: Session, model: Model, name: str, proportions: Proportions | None
) -> Bag:
    bag = get(session, model, name)
    bag.proportions = proportions
    session.flush()
    return bag


def delete(session: Session, model: Model, name: str) -> None:
    session.delete(bag := get(session, model, name))
    runs.cancel_users_of(session, model, name)
    rows.outdate(session, model, {bag.id: bag.since})
    if session.scalar(_of(model).limit(1)) is None:
        model.columns = []


def outlook(session: Session, model: Model, options: FitOptions, limits: Limits) -> Outlook:
    """Reads no rows, so that bags which cannot be fitted are refused at once."""
    query = _of(model).with_only_columns(
        Bag.id, Bag.name, Bag.proportions, Bag.row_count, Bag.since
    )
    by_name = {bag.name: bag for bag in session.execute(query)}
    proportions = {name: bag.proportions for name, bag in by_name.items()}
    labels = sorted({label for stated in proportions.values() for label in stated or ()})
    if len(labels) > limits.max_labels:
        detail = f"The bags name {len(labels):,} labels, and the limit is {limits.max_labels:,}."
        return Outlook([], labels, {}, [InputError("too_many_labels", f"{detail} Merge some.")])

    sizes = {name: bag.row_count for name, bag in by_name.items()}
    gathered = Bags.gather(proportions, sizes, options.targets)
    used = [by_name[name] for name in gathered.names]
    problems = list(obstacles(gathered, options))
    try:
        tallies = rows.survey(
            session, model, [by_name[name].id for name in by_name.keys() - gathered.names]
        )
        kinds = column_kinds(tallies, options.columns, model.row_kind)
    except InputError as problem:
        kinds, problems = {}, [*problems, problem]
    return Outlook(used, labels, kinds, problems)


def _of(model: Model) -> sa.Select[Bag]:
    return sa.select(Bag).where(Bag.model_id == model.id)


def _check_row_count(session: Session, model: Model, limits: Limits) -> None:
    total = session.scalar(_of(model).with_only_columns(sa.func.sum(Bag.row_count))) or 0
    if total > limits.max_rows:
        detail = f"The model would hold {total:,} rows, and the limit is {limits.max_rows:,}."
        raise TooLarge("too_many_rows", f"{detail} Send a sample, or delete a bag.")


def _check_columns(model: Model, upload: Upload) -> None:
    """A column that only some bags have would give away the bag, and teach nothing of labels."""
    for part in upload.parts:
        bag = quoted(upload.names[part.places.bags[0]])
        if part.kind != model.row_kind:
            raise Invalid("wrong_row_kind", f"Bag {bag}: {HOW_TO_SEND[model.row_kind]}")
        names = respellings(columns := list(part.survey), model.columns)
        sent = {names.get(name, name) for name in columns}
        lacking, extra = sorted(set(model.columns) - sent), sorted(sent - set(model.columns))
        faults = [f"lack column {listed(lacking)}"] * bool(lacking)
        faults += [f"have column {listed(extra)}, which the model does not"] * bool(extra)
        if faults:
            raise Invalid(
                "missing_column" if lacking else "unknown_column",
                f"The rows for bag {bag} {' and '.join(faults)}. Send the columns of the "
                "model's other rows or, to change the columns, replace every bag in one request.",
            )
