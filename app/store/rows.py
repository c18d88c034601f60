"""Queries on the chunks that hold a model's rows.

A row belongs to its bag if its chunk was added at or after the bag's `since`. A version notes each
bag's `since`, and so can read the rows as they were while the bag moves on. Rows that nobody needs
any more are erased from their chunk. A chunk whose rows have moved to other chunks is retired, and
counts only for the versions that were requested before.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from meanmap.app.store import blobs, chunks, embeddings
from meanmap.app.store.blobs import RowId
from meanmap.app.store.chunks import RowLocations
from meanmap.app.store.tables import Bag, Chunk, Model, Version, VersionBag, under_way
from meanmap.app.store.uploads import STATS, Upload, stats_of
from meanmap.core.arrays import Ints, Mask
from meanmap.core.data.column_stats import ColumnStats, TableStats, merged
from meanmap.core.data.names import respellings
from meanmap.core.data.table import IMAGE, RowKind, Table
from meanmap.core.errors import InputError


class Part(NamedTuple):
    """A chunk, and which of its rows belong to the bags that are being read."""

    chunk_id: int
    locations: RowLocations
    seen: Mask
    stats: dict[str, Any]
    size: int  # in bytes, as it is stored

    def table(self, session: Session, kind: RowKind, columns: Collection[str]) -> Table:
        """Return those rows. The chunk may have lost other bags since it was found."""
        table = of_chunk(session, self.chunk_id, kind, columns)
        if len(table) == self.seen.sum():
            return table
        packed = session.scalars(sa.select(Chunk.locations).where(Chunk.id == self.chunk_id)).one()
        is_seen = np.isin(RowLocations.unpack(packed).bags, self.locations.bags[self.seen])
        return table.take(np.flatnonzero(is_seen))

    def table_for_fit(self, session: Session, version: Version) -> Table:
        """Return those rows, with nulls for images, of which a fit needs only the embeddings."""
        if version.row_kind != "image":
            return self.table(session, version.row_kind, version.columns)
        count = int(self.seen.sum())
        return Table({IMAGE: [None] * count}, count, "image")


def add(
    session: Session, model: Model, upload: Upload, ids: Ints, rows_before: Mapping[str, int]
) -> list[RowId]:
    """Store the upload's chunks and return their ids, given its bags' ids and earlier sizes."""
    chunk_ids, offsets = [], np.array([rows_before.get(name, 0) for name in upload.names])
    for part, data in upload.read():
        in_upload = part.locations
        locations = RowLocations(ids[in_upload.bags], in_upload.numbers + offsets[in_upload.bags])
        stats = {name: _renumbered(column, rows_before) for name, column in part.stats.items()}
        values = {"model_id": model.id, "added": model.revision}
        metadata = _metadata(model, locations, stats)
        chunk_ids.append(blobs.CHUNK_DATA.insert(session, data, **values, **metadata))
    return chunk_ids


def retire(session: Session, model: Model, chunk_ids: Collection[int]) -> None:
    """Take these chunks out of their bags, and erase those that no unfinished fit awaits."""
    session.execute(sa.update(Chunk).where(Chunk.id.in_(chunk_ids)).values(retired=model.revision))
    _sweep(session, model, Chunk.id.in_(chunk_ids))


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
    ids = sorted(unused)
    usable = (
        stats for first, last, stats in found if bisect_left(ids, first) == bisect_right(ids, last)
    )
    nothing = dict.fromkeys(model.columns, ColumnStats())
    return reduce(merged, map(STATS.validate_python, usable), nothing)


def of_chunk(session: Session, chunk_id: int, kind: RowKind, columns: Collection[str]) -> Table:
    table = chunks.unpack(blobs.CHUNK_DATA.read(session, chunk_id))
    return replace(table, kind=kind).respelled(columns)


def of_bag(session: Session, model: Model, bag_id: int, since: int) -> Iterator[Table]:
    """Yield the rows that the bag had before this transaction, a chunk at a time."""
    for part in _parts(session, model.id, model.revision - 1, {bag_id: since}):
        yield part.table(session, model.row_kind, model.columns)


def parts_of(session: Session, version: Version, bags: Sequence[Any]) -> list[Part]:
    """Return the chunks that held these bags' rows when the fit was requested."""
    return list(each_part(session, version, bags))


def each_part(session: Session, version: Version, bags: Sequence[Any]) -> Iterator[Part]:
    """Yield the `parts_of` those bags, each of which holds some bytes for each of its rows."""
    if since := {bag.bag_id: bag.since for bag in bags}:
        yield from _parts(session, version.model_id, version.revision, since)


def as_one_table(session: Session, version: Version, bags: Sequence[Any]) -> tuple[Table, Ints]:
    """Return the rows as they were when the fit was requested, and their positions in `bags`."""
    parts = parts_of(session, version, bags)
    tables = [part.table_for_fit(session, version) for part in parts]
    return Table.concat(tables), _bag_index(parts, bags)


def _parts(
    session: Session, model_id: int, revision: int, bags: Mapping[int, int]
) -> Iterator[Part]:
    """Yield the chunks that held the bags' rows at a revision, given the `since` of each id."""
    ids, since = np.array(list(bags.items())).T
    size = sa.func.length(Chunk.data)
    query = sa.select(Chunk.id, Chunk.added, Chunk.locations, Chunk.stats, size).where(
        Chunk.model_id == model_id,
        Chunk.added <= revision,
        Chunk.first_bag <= max(bags),
        Chunk.last_bag >= min(bags),
        sa.or_(Chunk.retired.is_(None), Chunk.retired > revision),
    )
    for chunk_id, added, packed, stats, length in session.execute(query.order_by(Chunk.id)).all():
        locations = RowLocations.unpack(packed)
        if (seen := np.isin(locations.bags, ids[since <= added])).any():
            yield Part(chunk_id, locations, seen, stats, length)


def _bag_index(parts: Sequence[Part], bags: Sequence[Any]) -> Ints:
    by_id = np.argsort(ids := np.array([bag.bag_id for bag in bags]))
    owners = np.concatenate([part.locations.bags[part.seen] for part in parts])
    return by_id[np.searchsorted(ids[by_id], owners)]


def _sweep(session: Session, model: Model, condition: sa.ColumnElement[bool]) -> None:
    """Erase from those chunks the rows that no bag holds and no unfinished fit awaits."""
    brief = load_only(Chunk.added, Chunk.retired, Chunk.first_bag, Chunk.last_bag, Chunk.stale)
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
            if chunk.retired is not None:
                applies &= until < chunk.retired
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
    before = RowLocations.unpack(chunk.locations)
    locations = before[kept]
    embeddings.erase(session, chunk.id, np.unique(before.bags[~kept]).tolist())
    stats: TableStats = {}
    with suppress(InputError):  # that is for a fit to raise; it must not stop an erasure
        stats = stats_of(replace(table, kind=model.row_kind), locations, names)
    blobs.CHUNK_DATA.write(session, chunk.id, chunks.pack(table))
    for name, value in _metadata(model, locations, stats).items():
        setattr(chunk, name, value)


def _renumbered(stats: ColumnStats, rows_before: Mapping[str, int]) -> ColumnStats:
    """Return the statistics of an upload whose rows follow others in a bag."""
    non_number, non_date = (
        cell and replace(cell, row=rows_before.get(cell.bag or "", 0) + cell.row)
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
