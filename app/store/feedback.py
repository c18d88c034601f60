"""The bags `feedback/{label}`, among which a row is held once, under its latest label.

Their rows are in chunks like any others, and each has a key by which it is found. A bag that was
uploaded or changed by other means gets its keys when the next feedback comes.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store import bags, embeddings, rows, uploads
from meanmap.app.store.row_keys import row_keys
from meanmap.app.store.tables import Bag, Chunk, FeedbackKey, Model, in_utc
from meanmap.core.data.table import Table

FOLDER = "feedback"
# A chunk has kilobytes of overhead, and is rewritten whole when one of its rows is relabelled.
MIN_CHUNK_ROWS, MAX_CHUNK_ROWS = 32, 256
MAX_BYTES_TO_MERGE = 256 * 2**10


@dataclass
class Changes:
    """Counts of the rows that were sent."""

    added: int = 0
    moved: int = 0  # out of another label's bag
    unchanged: int = 0


class FeedbackBags:
    """A model's feedback, within a transaction that holds the model's lock."""

    def __init__(self, session: Session, model: Model) -> None:
        self._session, self._model = session, model
        parts = bags.parts_of(session, model, FOLDER)
        self.by_label = {label: bag for label, bag in parts.items() if bag.role == "feedback"}

    def record(self, tables: Iterable[Table], label: str | None) -> Changes:
        """Give the rows this label or, with None, forget them. A bag that is left empty goes."""
        self._add_missing_keys()
        if label is not None and label not in self.by_label:
            bag = bags.create(self._session, self._model, f"{FOLDER}/{label}", label, "feedback")
            self.by_label[label], bag.has_keys = bag, True
        changes = self._move(tables, None if label is None else self.by_label[label])
        self._session.flush()
        empty = [bag for bag in self.by_label.values() if not bag.row_count]
        bags.delete(self._session, self._model, empty)
        return changes

    def _add_missing_keys(self) -> None:
        """Store anew the bags that lack keys, the most recently changed last."""
        lacking = [bag for bag in self.by_label.values() if not bag.has_keys]
        lacking.sort(key=lambda bag: in_utc(bag.updated_at))
        since = {bag.id: bag.since for bag in lacking}
        for bag in lacking:
            self._session.execute(sa.delete(FeedbackKey).where(FeedbackKey.bag_id == bag.id))
            bag.since, bag.row_count, bag.has_keys = self._model.revision, 0, True
        for bag in lacking:
            self._move(rows.of_bag(self._session, self._model, bag.id, since[bag.id]), bag)
        rows.outdate(self._session, self._model, since)

    def _move(self, tables: Iterable[Table], to: Bag | None) -> Changes:
        changes, by_id = Changes(), {bag.id: bag for bag in self.by_label.values()}
        for table in (block for part in tables for block in part.blocks(MAX_CHUNK_ROWS)):
            keys = row_keys(table)
            query = sa.select(FeedbackKey.key, FeedbackKey.bag_id, FeedbackKey.chunk_id)
            query = query.where(FeedbackKey.bag_id.in_(by_id), FeedbackKey.key.in_(keys))
            found = self._session.execute(query).all()
            moved = [row for row in found if by_id[row.bag_id] is not to]
            for bag_id, chunk_id in {(row.bag_id, row.chunk_id) for row in moved}:
                self._rewrite(by_id[bag_id], [chunk_id], without=keys)
            written = 0
            if to is not None:
                held = {row.key for row in found if row.bag_id == to.id}
                written = self._write(to, table, keys, without=held)
                changes.added += written - len(moved)
                # Finding the small chunks reads all the bag's keys, so it is done seldom.
                if to.row_count % MIN_CHUNK_ROWS < written < MIN_CHUNK_ROWS:
                    self._merge_small_chunks(to)
            changes.moved += len(moved)
            changes.unchanged += len(keys) - max(written, len(moved))
        return changes

    def _merge_small_chunks(self, bag: Bag) -> None:
        few = sa.select(FeedbackKey.chunk_id).where(FeedbackKey.bag_id == bag.id)
        few = few.group_by(FeedbackKey.chunk_id).having(sa.func.count() < MIN_CHUNK_ROWS)
        is_small = sa.and_(Chunk.id.in_(few), sa.func.length(Chunk.data) <= MAX_BYTES_TO_MERGE)
        small = sa.select(Chunk.id).where(is_small).order_by(Chunk.id).limit(MAX_CHUNK_ROWS)
        if len(chunk_ids := self._session.scalars(small).all()) > 1:
            self._rewrite(bag, chunk_ids)

    def _rewrite(self, bag: Bag, chunk_ids: Sequence[int], without: Collection[int] = ()) -> None:
        """Replace chunks, whose ids ascend, by one. A fit that is queued still reads the old."""
        session, model, in_chunks = self._session, self._model, FeedbackKey.chunk_id.in_(chunk_ids)
        in_order = sa.select(FeedbackKey.key).order_by(FeedbackKey.chunk_id, FeedbackKey.position)
        keys = session.scalars(in_order.where(in_chunks)).all()
        tables = [rows.of_chunk(session, each, model.row_kind, model.columns) for each in chunk_ids]
        vectors = [of_row for each in chunk_ids for of_row in embeddings.by_row(session, each)]
        session.execute(sa.delete(FeedbackKey).where(in_chunks))
        bag.row_count -= len(keys)
        rows.retire(session, model, chunk_ids)
        self._write(bag, Table.concat(tables), keys, without, vectors)

    def _write(
        self,
        bag: Bag,
        table: Table,
        keys: Sequence[int],
        without: Collection[int],
        vectors: Sequence[list[embeddings.Entry]] = (),
    ) -> int:
        """Add the rows to the bag, each once and `without` some keys. Return how many that is.

        Any `vectors`, of each row in turn, follow their rows, so that no fit embeds those again.
        """
        positions = {key: position for position, key in enumerate(keys) if key not in without}
        if not positions:
            return 0
        table, kept = table.take(np.array([*positions.values()])), list(positions)
        with uploads.packed([bag.name], [(table, 0)]) as upload:
            ids, sizes = np.array([bag.id]), {bag.name: bag.row_count}
            chunk_ids = rows.add(self._session, self._model, upload, ids, sizes)
        places = [
            (chunk_id, number, kept[number - 1])
            for chunk_id, chunk in zip(chunk_ids, upload.chunks, strict=True)
            for number in chunk.locations.numbers.tolist()
        ]
        entries = [
            {"chunk_id": chunk_id, "position": number, "bag_id": bag.id, "key": key}
            for chunk_id, number, key in places
        ]
        self._session.execute(sa.insert(FeedbackKey), entries)
        moved = [
            entry._replace(chunk_id=int(chunk_id), number=bag.row_count + number)
            for chunk_id, number, key in places
            for entry in (vectors[positions[key]] if vectors else ())
        ]
        embeddings.add(self._session, moved)
        bag.row_count += len(kept)
        return len(kept)
