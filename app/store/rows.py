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
from sqlalchemy.orm import Session, load_only

from meanmap.app.store import blobs, chunks
from meanmap.app.store.chunks import Places
from meanmap.app.store.tables import Bag, Chunk, Model, Version, VersionBag, under_way
from meanmap.app.store.uploads import SURVEY, Upload, surveyed
from meanmap.core.arrays import Ints, Mask
from meanmap.core.errors import InputError
from meanmap.core.features.columns import Survey, merged
from meanmap.core.features.names import respellings
from meanmap.core.features.table import Table


def add(session: Session, model: Model, upload: Upload, ids: Ints, rows_before: int = 0) -> None:
    """`ids` are those of the upload's bags."""
    for part, data in upload.chunks():
        in_upload = part.places
        places = Places(ids[in_upload.bags], in_upload.numbers + rows_before)
        tallies = {name: tally.shifted(rows_before) for name, tally in part.survey.items()}
        values = {"model_id": model.id, "added": model.revision}
        blobs.CHUNK_DATA.insert(session, data, **values, **_metadata(model, places, tallies))


def outdate(session: Session, model: Model, since: Mapping[int, int]) -> None:
    """Erase the rows of bags just replaced or deleted, given the `since` that each id had."""
    if since:
        affected = sa.and_(
            Chunk.model_id == model.id,
            Chunk.first_bag <= max(since),
            Chunk.last_bag >= min(since),
            Chunk.added.between(min(since.values()), model.revision - 1),
        )
        _sweep(session, model, affected)


def sweep(session: Session, model: Model) -> None:
    """Outdated rows stay only while a fit that was requested before still has to read them."""
    _sweep(session, model, sa.and_(Chunk.model_id == model.id, Chunk.stale))


def survey(session: Session, model: Model, unused: Collection[int]) -> Survey:
    """Of all bags but those, as far as whole chunks tell. The fit looks at exactly its rows."""
    query = sa.select(Chunk.first_bag, Chunk.last_bag, Chunk.survey)
    found = session.execute(
        query.where(Chunk.model_id == model.id, ~Chunk.stale).order_by(Chunk.id)
    )
    surveys = (
        tallies for first, last, tallies in found if not any(first <= bag <= last for bag in unused)
    )
    nothing = SURVEY.validate_python({name: {} for name in model.columns})
    return reduce(merged, map(SURVEY.validate_python, surveys), nothing)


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
            table = chunks.unpack(blobs.CHUNK_DATA.read(session, chunk_id))
            yield table if seen.all() else table.take(np.flatnonzero(seen)), places[seen]


def _sweep(session: Session, model: Model, condition: sa.ColumnElement[bool]) -> None:
    """Erase from those chunks the rows that no bag holds and no unfinished fit awaits."""
    brief = load_only(Chunk.added, Chunk.first_bag, Chunk.last_bag, Chunk.stale)
    if not (found := session.scalars(sa.select(Chunk).where(condition).options(brief)).all()):
        return
    span = min(chunk.first_bag for chunk in found), max(chunk.last_bag for chunk in found)
    held = session.execute(
        sa.select(Bag.name, Bag.id, Bag.since, sa.literal(model.revision)).where(
            Bag.model_id == model.id, Bag.id.between(*span)
        )
    ).all()
    awaited = session.execute(
        sa.select(VersionBag.name, VersionBag.bag_id, VersionBag.since, Version.revision)
        .join(Version)
        .where(under_way(model), VersionBag.bag_id.between(*span))
    ).all()
    # Each claims one bag's rows in the chunks that were added from `since` to `until`.
    claims = [*awaited, *held]
    names = {bag_id: name for name, bag_id, _, _ in claims}
    ids, since, until = np.array([claim[1:] for claim in claims], dtype=int).reshape(-1, 3).T
    is_held = np.arange(len(claims)) >= len(awaited)

    # A bag of many appends has as many chunks, so these cost no query of their own.
    with session.no_autoflush:
        for chunk in found:
            is_shared = chunk.first_bag != chunk.last_bag
            bags = Places.unpack(chunk.places).bags if is_shared else np.array([chunk.first_bag])
            applies = (since <= chunk.added) & (chunk.added <= until)
            needed = np.isin(bags, ids[applies])
            if not needed.any():
                session.delete(chunk)
                continue
            chunk.stale = not np.isin(bags[needed], ids[applies & is_held]).all()
            if not needed.all():
                _rewrite(session, model, chunk, needed, names)
    session.flush()


def _rewrite(
    session: Session, model: Model, chunk: Chunk, kept: Mask, names: dict[int, str]
) -> None:
    table = chunks.unpack(blobs.CHUNK_DATA.read(session, chunk.id)).take(np.flatnonzero(kept))
    places = Places.unpack(chunk.places)[kept]
    tallies: Survey = {}
    with suppress(InputError):  # that is for a fit to raise; it must not stop an erasure
        tallies = surveyed(replace(table, kind=model.row_kind), places, names)
    blobs.CHUNK_DATA.write(session, chunk.id, chunks.pack(table))
    for name, value in _metadata(model, places, tallies).items():
        setattr(chunk, name, value)


def _metadata(model: Model, places: Places, tallies: Survey) -> Mapping[str, object]:
    names = respellings(tallies, model.columns)
    return {
        "format": chunks.FORMAT,
        "places": places.pack(),
        "first_bag": int(places.bags.min()),
        "last_bag": int(places.bags.max()),
        "survey": SURVEY.dump_python(
            {names.get(name, name): tally for name, tally in tallies.items()}
        ),
    }
