"""Queries on bags and their rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from meanmap.app.errors import Invalid, NotFound
from meanmap.app.store import chunks, runs
from meanmap.app.store.chunks import Upload
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import Bag, Chunk, Model
from meanmap.core.bags import Bags, obstacles
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.columns import Kind, Survey, column_kinds, merged
from meanmap.core.features.table import HOW_TO_SEND, respellings
from meanmap.core.options import FitOptions
from meanmap.core.proportions import Proportions

_SURVEY = TypeAdapter(Survey)


@dataclass(frozen=True)
class NewBag:
    name: str
    proportions: Proportions | None
    rows: Upload


@dataclass(frozen=True)
class Outlook:
    """What a fit of a model's bags would work with, and what would stop it."""

    bags: list[Bag]
    labels: list[str]
    columns: dict[str, Kind]
    problems: list[InputError]


def find(session: Session, model: Model, name: str) -> Bag | None:
    return session.scalar(_of(model).where(Bag.name == name))


def get(session: Session, model: Model, name: str) -> Bag:
    if (bag := find(session, model, name)) is None:
        detail = f"Model {quoted(model.name)} has no bag {quoted(name)}. Create it with PUT."
        raise NotFound("bag_not_found", detail)
    return bag


def page(session: Session, model: Model, paging: Paging) -> Page[Bag]:
    return paging.of(session, _of(model), Bag.id)


def put(session: Session, model: Model, new_bags: Sequence[NewBag]) -> list[Bag]:
    """Create or replace these bags. Replacing all of them at once may change the columns."""
    ids = dict(session.execute(_of(model).with_only_columns(Bag.name, Bag.id)).all())
    if ids.keys() <= {new.name for new in new_bags}:
        model.row_kind, model.columns = new_bags[0].rows.kind, list(new_bags[0].rows.survey)

    bags = []
    for new in new_bags:
        if new.name in ids:
            bag = session.get_one(Bag, ids[new.name])
            current = sa.update(Chunk).where(Chunk.bag_id == bag.id, Chunk.replaced.is_(None))
            session.execute(current.values(replaced=model.revision))
        else:
            bag = Bag(model_id=model.id, name=new.name)
        bag.proportions, bag.row_count, bag.survey = new.proportions, 0, {}
        _count(model, bag, new.rows)
        bags.append(bag)
    session.add_all(bags)
    session.flush()
    _store(session, model, [(bag, new.rows) for bag, new in zip(bags, new_bags, strict=True)])
    runs.drop_unneeded_chunks(session, model)
    return bags


def append(session: Session, model: Model, name: str, rows: Upload) -> Bag:
    bag = get(session, model, name)
    _count(model, bag, rows)
    _store(session, model, [(bag, rows)])
    session.flush()
    return bag


def set_proportions(
    session: Session, model: Model, name: str, proportions: Proportions | None
) -> Bag:
    bag = get(session, model, name)
    bag.proportions = proportions
    session.flush()
    return bag


def delete(session: Session, model: Model, name: str) -> None:
    session.delete(get(session, model, name))
    runs.cancel_users_of(session, model, name)
    if session.scalar(_of(model).limit(1)) is None:
        model.columns = []


def outlook(session: Session, model: Model, options: FitOptions) -> Outlook:
    """Reads no rows, so that bags which cannot be fitted are refused at once."""
    by_name = {bag.name: bag for bag in session.scalars(_of(model))}
    gathered = Bags.gather(
        {name: bag.proportions for name, bag in by_name.items()},
        {name: bag.row_count for name, bag in by_name.items()},
        options.targets,
    )
    used = [by_name[name] for name in gathered.names]
    problems = list(obstacles(gathered, options))
    surveys = (_SURVEY.validate_python(bag.survey) for bag in used)
    try:
        kinds = column_kinds(reduce(merged, surveys, {}), options.columns, model.row_kind)
    except InputError as problem:
        kinds, problems = {}, [*problems, problem]
    return Outlook(used, list(gathered.labels), kinds, problems)


def _of(model: Model) -> sa.Select[Bag]:
    return sa.select(Bag).where(Bag.model_id == model.id)


def _count(model: Model, bag: Bag, rows: Upload) -> None:
    if rows.kind != model.row_kind:
        raise Invalid("wrong_row_kind", f"Bag {quoted(bag.name)}: {HOW_TO_SEND[model.row_kind]}")
    names = respellings(rows.survey, model.columns)
    tallies = {
        names.get(name, name): tally.placed(bag.name, bag.row_count)
        for name, tally in rows.survey.items()
    }
    _check_columns(bag.name, tallies, model.columns)
    bag.survey = _SURVEY.dump_python(merged(_SURVEY.validate_python(bag.survey), tallies))
    bag.row_count += rows.row_count


def _check_columns(bag: str, sent: Collection[str], expected: Collection[str]) -> None:
    """A column that only some bags have would give away the bag, and teach nothing of labels."""
    lacking = [name for name in expected if name not in sent]
    extra = [name for name in sent if name not in expected]
    faults = [f"lack column {listed(lacking)}"] * bool(lacking)
    faults += [f"have column {listed(extra)}, which the model does not"] * bool(extra)
    if faults:
        raise Invalid(
            "missing_column" if lacking else "unknown_column",
            f"The rows for bag {quoted(bag)} {' and '.join(faults)}. Send the columns of the "
            "model's other rows or, to change the columns, replace every bag in one request.",
        )


def _store(session: Session, model: Model, uploads: Sequence[tuple[Bag, Upload]]) -> None:
    session.execute(
        sa.insert(Chunk),
        [
            {"bag_id": bag.id, "added": model.revision, "format": chunks.FORMAT, "data": data}
            for bag, upload in uploads
            for data in upload.chunks
        ],
    )
