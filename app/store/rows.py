"""Queries on the chunks that hold a model's rows.

A row belongs to its bag if its chunk was added at or after the bag's `since`. A version notes each
bag's `since`, and so can read the rows as they were while the bag moves on. Rows that nobody needs
any more are erased from their chunk.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from meanmap.app.store import blobs, chunks
from meanmap.app.store.chunks import RowLocations
from meanmap.app.store.tables import Bag, Chunk, Model, Version, VersionBag, under_way
from meanmap.app.store.uploads import STATS, Upload, stats_of
from meanmap.core.arrays import Ints, Mask
from meanmap.core.data.column_stats import ColumnStats, TableStats, merged
from meanmap.core.data.dataset import Dataset
from meanmap.core.data.names import respellings
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError


def add(session: Session, model: Model, upload: Upload, ids: Ints, rows_before: int = 0) -> None:
    """Store the upload's chunks, given the ids of its bags."""
    for part, data in upload.read():
        in_upload = part.locations
        locations = RowLocations(ids[in_upload.bags], in_upload.numbers + rows_before)
        stats = {name: _renumbered(column, rows_before) for name, column in part.stats.items()}
        values = {"model_id": model.id, "added": model.revision}
        blobs.CHUNK_DATA.insert(session, data, **values, **_metadata(model, locations, stats))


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
    """Erase the outdated rows that no fit which was requested before has still to read."""
    _sweep(session, model, sa.and_(Chunk.model_id == model.id, Chunk.stale))


def column_stats(session: Session, model: Model, unused: Collection[int]) -> TableStats:
    """Return the statistics of the chunks that hold no outdated rows, and none of these bags."""
    query = sa.select(Chunk.first_bag, Chunk.last_bag, Chunk.stats)
    found = session.execute(
        query.where(Chunk.model_id == model.id, ~Chunk.stale).order_by(Chunk.id)
    )
    usable = (
        stats for first, last, stats in found if not any(first <= bag <= last for bag in unused)
    )
    nothing = dict.fromkeys(model.columns, ColumnStats())
    return reduce(merged, map(STATS.validate_python, usable), nothing)


def of_version(
    session: Session, version: Version, bags: Sequence[Any], stated: Mapping[str, Kind]
) -> tuple[Dataset, Ints]:
    """Return the rows as they were when the fit was requested, and their positions in `bags`."""
    ids, since = np.array([(bag.bag_id, bag.since) for bag in bags]).T
    names = {bag.bag_id: bag.name for bag in bags}

    def read(chunk_id: int, seen: Mask) -> Table:
        table = chunks.unpack(blobs.CHUNK_DATA.read(session, chunk_id))
        table = replace(table, kind=version.row_kind).respelled(version.columns)
        return table if seen.all() else table.take(np.flatnonzero(seen))

    query = sa.select(Chunk.id, Chunk.added, Chunk.locations, Chunk.stats).order_by(Chunk.id)
    query = query.where(Chunk.model_id == version.model_id, Chunk.added <= version.revision)
    used, owners, stats = [], [], TableStats()
    for chunk_id, added, packed, stored in session.execute(query).all():
        locations = RowLocations.unpack(packed)
        if (seen := np.isin(locations.bags, ids[since <= added])).any():
            used.append((chunk_id, seen))
            owners.append(locations.bags[seen])
            if seen.all() and stored.keys() == version.columns.keys():
                stats = merged(stats, STATS.validate_python(stored))
            else:
                stats = merged(stats, stats_of(read(chunk_id, seen), locations[seen], names))
    schema = Schema.infer({name: stats[name] for name in version.columns}, stated, version.row_kind)
    tables = (chunks.with_parsed_numbers(read(*chunk), schema.of_kind("number")) for chunk in used)
    by_id = np.argsort(ids)
    return Dataset.of(tables, schema), by_id[np.searchsorted(ids[by_id], np.concatenate(owners))]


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
            bags = (
                RowLocations.unpack(chunk.locations).bags
                if is_shared
                else np.array([chunk.first_bag])
            )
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
    locations = RowLocations.unpack(chunk.locations)[kept]
    stats: TableStats = {}
    with suppress(InputError):  # that is for a fit to raise; it must not stop an erasure
        stats = stats_of(replace(table, kind=model.row_kind), locations, names)
    blobs.CHUNK_DATA.write(session, chunk.id, chunks.pack(table))
    for name, value in _metadata(model, locations, stats).items():
        setattr(chunk, name, value)


def _renumbered(stats: ColumnStats, rows_before: int) -> ColumnStats:
    """Return the statistics of an upload whose rows follow others in a bag."""
    non_number, non_date = (
        cell and replace(cell, row=rows_before + cell.row)
        for cell in (stats.non_number, stats.non_date)
    )
    return replace(stats, non_number=non_number, non_date=non_date)


def _metadata(model: Model, locations: RowLocations, stats: TableStats) -> Mapping[str, object]:
    names = respellings(stats, model.columns)
    return {
        "format": chunks.FORMAT,
        "locations": locations.pack(),
        "first_bag": int(locations.bags.min()),
        "last_bag": int(locations.bags.max()),
        "stats": STATS.dump_python(
            {names.get(name, name): column for name, column in stats.items()}
        ),
    }
