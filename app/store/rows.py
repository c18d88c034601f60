"""Queries on the chunks that hold a model's rows.

A row belongs to its bag if its chunk was added at or after the bag's `since`. A version notes each
bag's `since`, and so can read the rows as they were while the bag moves on. Rows that nobody needs
any more are erased from their chunk.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from meanmap.app.store import chunks
from meanmap.app.store.chunks import Places
from meanmap.app.store.tables import Bag, Chunk, Model, Version, VersionBag, under_way
from meanmap.app.store.uploads import Upload, surveyed
from meanmap.core.arrays import Ints
from meanmap.core.errors import InputError
from meanmap.core.features.columns import Survey, merged
from meanmap.core.features.names import respellings
from meanmap.core.features.table import Table

_SURVEY = TypeAdapter(Survey)


def add(session: Session, model: Model, upload: Upload, ids: Ints, rows_before: int = 0) -> None:
    """`ids` are those of the upload's bags."""
    for part, data in upload.chunks():
        places = Places(ids[part.places.bags], part.places.numbers + rows_before)
        tallies = {name: tally.shifted(rows_before) for name, tally in part.survey.items()}
        contents = _contents(model, data, places, tallies)
        session.execute(
            sa.insert(Chunk).values(model_id=model.id, added=model.revision, **contents)
        )


def outdate(session: Session, model: Model, bag_ids: Collection[int]) -> None:
    """For bags that have just been replaced or deleted."""
    if bag_ids:
        overlapping = sa.and_(Chunk.first_bag <= max(bag_ids), Chunk.last_bag >= min(bag_ids))
        earlier = sa.and_(Chunk.model_id == model.id, Chunk.added < model.revision)
        session.execute(sa.update(Chunk).where(earlier, overlapping).values(stale=True))
        sweep(session, model)


def sweep(session: Session, model: Model) -> None:
    """Outdated rows stay only while a fit that was requested before still has to read them."""
    stale = sa.select(Chunk.id).where(Chunk.model_id == model.id, Chunk.stale)
    for chunk_id in session.scalars(stale).all():
        _sweep(session, model, session.get_one(Chunk, chunk_id))
        session.flush()


def survey(session: Session, model: Model, unused: Collection[int]) -> Survey:
    """Of all bags but those, as far as whole chunks tell. The fit looks at exactly its rows."""
    query = sa.select(Chunk.first_bag, Chunk.last_bag, Chunk.survey)
    found = session.execute(
        query.where(Chunk.model_id == model.id, ~Chunk.stale).order_by(Chunk.id)
    )
    surveys = (
        tallies for first, last, tallies in found if not any(first <= bag <= last for bag in unused)
    )
    nothing = _SURVEY.validate_python({name: {} for name in model.columns})
    return reduce(merged, map(_SURVEY.validate_python, surveys), nothing)


def of_version(session: Session, version: Version) -> tuple[Table, list[str]]:
    """The rows as they were when the fit was requested, and the name of each one's bag."""
    snapshot = sa.select(VersionBag.bag_id, VersionBag.since, VersionBag.name)
    ids, since, names = zip(
        *session.execute(snapshot.where(VersionBag.version_id == version.id)), strict=True
    )
    name_of = dict(zip(ids, names, strict=True))
    columns: dict[str, list[pl.Series]] = {name: [] for name in version.columns}
    bag_of_row: list[str] = []
    for table, places in _seen(session, version, np.array(ids), np.array(since)):
        table = table.respelled(columns)
        for name, kind in version.columns.items():
            column = table.columns[name]
            columns[name].append(
                chunks.compacted(column) if kind == "number" else pl.Series(column)
            )
        bag_of_row += map(name_of.__getitem__, places.bags.tolist())
    whole = {name: chunks.joined(columns.pop(name)) for name in list(columns)}
    return Table({**whole}, len(bag_of_row), version.row_kind), bag_of_row


def _seen(
    session: Session, version: Version, ids: Ints, since: Ints
) -> Iterator[tuple[Table, Places]]:
    earlier = sa.and_(Chunk.model_id == version.model_id, Chunk.added <= version.revision)
    found = sa.select(Chunk.id, Chunk.added, Chunk.places).where(earlier).order_by(Chunk.id)
    for chunk_id, added, packed_places in session.execute(found).all():
        places = Places.unpack(packed_places)
        if (seen := np.isin(places.bags, ids[since <= added])).any():
            data = session.scalars(sa.select(Chunk.data).where(Chunk.id == chunk_id)).one()
            table = chunks.unpack(data)
            yield table if seen.all() else table.take(np.flatnonzero(seen)), places[seen]


def _sweep(session: Session, model: Model, chunk: Chunk) -> None:
    def holding(
        table: type[Bag] | type[VersionBag], key: sa.SQLColumnExpression[int]
    ) -> sa.Select[int, str]:
        within = key.between(chunk.first_bag, chunk.last_bag)
        return sa.select(key, table.name).where(within, table.since <= chunk.added)

    current = dict(session.execute(holding(Bag, Bag.id).where(Bag.model_id == model.id)).all())
    awaited = (
        holding(VersionBag, VersionBag.bag_id)
        .join(Version)
        .where(under_way(model), Version.revision >= chunk.added)
    )
    names = dict(session.execute(awaited).all()) | current

    places = Places.unpack(chunk.places)
    needed = np.isin(places.bags, list(names))
    if not needed.any():
        session.delete(chunk)
        return
    chunk.stale = not np.isin(places.bags[needed], list(current)).all()
    if not needed.all():
        table = chunks.unpack(chunk.data).take(np.flatnonzero(needed))
        tallies: Survey = {}
        with suppress(InputError):  # that is for a fit to raise; it must not stop an erasure
            tallies = surveyed(replace(table, kind=model.row_kind), places[needed], names)
        for name, value in _contents(model, chunks.pack(table), places[needed], tallies).items():
            setattr(chunk, name, value)


def _contents(model: Model, data: bytes, places: Places, tallies: Survey) -> Mapping[str, object]:
    names = respellings(tallies, model.columns)
    return {
        "format": chunks.FORMAT,
        "data": data,
        "places": places.pack(),
        "first_bag": int(places.bags.min()),
        "last_bag": int(places.bags.max()),
        "survey": _SURVEY.dump_python(
            {names.get(name, name): tally for name, tally in tallies.items()}
        ),
    }
