"""The schema. A change here needs a revision in migrations/."""

import uuid
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from meanmap.app.replies import KeyRole, Role, RowKind, Status
from meanmap.core.options import ColumnKind

UNFINISHED: tuple[Status, ...] = ("queued", "running")

# SQLite numbers rows only for a key that is declared as INTEGER, which there has 64 bits.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)


def now() -> datetime:
    return datetime.now(UTC)


def in_utc(moment: datetime) -> datetime:
    """Return the moment in UTC. SQLite forgets the time zone, and Postgres answers in its own."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def timestamp(moment: datetime) -> str:
    return in_utc(moment).isoformat().replace("+00:00", "Z")


def _child_of(parent: str, **options: Any) -> Mapped[Any]:
    return mapped_column(sa.ForeignKey(parent, ondelete="CASCADE"), **options)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        int: sa.BigInteger,
        str: sa.Text,
        Status: sa.Text,
        Role: sa.Text,
        KeyRole: sa.Text,
        RowKind: sa.Text,
        datetime: sa.DateTime(timezone=True),
    }


class Model(Base):
    """Its row is the lock under which writes to the model take turns."""

    __tablename__ = "models"

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    row_kind: Mapped[RowKind] = mapped_column(default="table")
    columns: Mapped[list[str]] = mapped_column(Json, default=list)
    declared_kinds: Mapped[dict[str, ColumnKind] | None] = mapped_column(Json)  # by uploads
    revision: Mapped[int] = mapped_column(default=0)  # counts writes
    last_version: Mapped[int] = mapped_column(default=0)
    active_version: Mapped[int | None]
    # Versions up to this one have lost their chance to become active by themselves.
    settled_version: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Bag(Base):
    __tablename__ = "bags"
    __table_args__ = (sa.UniqueConstraint("model_id", "name"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    model_id: Mapped[int] = _child_of("models.id")
    name: Mapped[str]
    proportions: Mapped[dict[str, float | list[float]] | None] = mapped_column(Json)
    counts: Mapped[dict[str, float] | None] = mapped_column(Json)  # if they were sent as such
    role: Mapped[Role] = mapped_column(server_default="train")
    row_count: Mapped[int]
    since: Mapped[int]  # the revision at which its rows were last replaced
    has_keys: Mapped[bool] = mapped_column(server_default=sa.false())  # see `feedback.py`
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class Chunk(Base):
    """Some rows of one upload. `rows.py` says which of them count."""

    __tablename__ = "chunks"

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    model_id: Mapped[int] = _child_of("models.id", index=True)
    added: Mapped[int]  # a revision
    retired: Mapped[int | None]  # the revision at which its rows moved to other chunks
    first_bag: Mapped[int]  # the lowest and highest ids among its bags
    last_bag: Mapped[int]
    stale: Mapped[bool] = mapped_column(default=False)  # it may hold outdated rows
    format: Mapped[int]
    stats: Mapped[dict[str, Any]] = mapped_column("survey", Json)
    locations: Mapped[bytes] = mapped_column("places")
    data: Mapped[bytes] = mapped_column(deferred=True)  # use it through `blobs`


class FeedbackKey(Base):
    """Says where a row of feedback is, so that it is found when it comes again."""

    __tablename__ = "feedback_keys"
    __table_args__ = (sa.Index(None, "bag_id", "key"),)

    chunk_id: Mapped[int] = _child_of("chunks.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    bag_id: Mapped[int] = _child_of("bags.id")
    key: Mapped[int]


class Embedding(Base):
    """What a pretrained model made of one cell, which is kept for as long as its row."""

    __tablename__ = "embeddings"

    chunk_id: Mapped[int] = _child_of("chunks.id", primary_key=True)
    embedder: Mapped[str] = mapped_column(primary_key=True)  # as name@revision
    column_name: Mapped[str] = mapped_column(primary_key=True)
    bag_id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # of the row in its bag
    digest: Mapped[bytes]  # of the cell, by which its copies are known
    vector: Mapped[bytes]  # little-endian 32-bit floats


class StoredAggregate(Base):
    """An aggregate's outline, which is all that a request for a fit needs of it."""

    __tablename__ = "aggregates"
    __table_args__ = (sa.UniqueConstraint("model_id", "name"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    model_id: Mapped[int] = _child_of("models.id")
    name: Mapped[str]
    by: Mapped[list[str]] = mapped_column("key_columns", Json)
    labels: Mapped[list[str]] = mapped_column(Json)
    bag: Mapped[str | None]  # by name, so that it holds for a bag that is uploaded anew
    noise: Mapped[float] = mapped_column(sa.Double)
    is_share: Mapped[bool]
    cell_count: Mapped[int]
    cells_id: Mapped[int]
    updated_at: Mapped[datetime]


class AggregateCells(Base):
    """One upload of an aggregate. `aggregates.py` says how long it stays."""

    __tablename__ = "aggregate_cells"

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    model_id: Mapped[int] = _child_of("models.id", index=True)
    format: Mapped[int]
    data: Mapped[bytes] = mapped_column(deferred=True)  # use it through `blobs`


class Version(Base):
    __tablename__ = "versions"
    __table_args__ = (sa.UniqueConstraint("model_id", "number"),)

    id: Mapped[uuid.UUID] = mapped_column(primary_key=True, default=uuid.uuid4)
    model_id: Mapped[int] = _child_of("models.id")
    number: Mapped[int]
    revision: Mapped[int]
    options: Mapped[dict[str, Any]] = mapped_column(Json)
    labels: Mapped[list[str]] = mapped_column(Json)
    row_kind: Mapped[RowKind]
    columns: Mapped[dict[str, str]] = mapped_column(Json)
    status: Mapped[Status] = mapped_column(default="queued", index=True)
    # Names the one run that may write to this version, so that a worker given up for dead cannot.
    run_id: Mapped[uuid.UUID | None]
    lost_runs: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(sa.Double, default=0.0)
    stage: Mapped[str] = mapped_column(default="queued")
    error: Mapped[dict[str, str] | None] = mapped_column(Json)
    held_back: Mapped[dict[str, str] | None] = mapped_column(Json)  # why `strict` kept it inactive
    report: Mapped[dict[str, Any] | None] = mapped_column(Json, deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    model_file: Mapped[bytes | None] = mapped_column(deferred=True)  # use it through `blobs`


class ChunkOverflow(Base):
    """A further piece of a chunk's data, where that is too long for one value."""

    __tablename__ = "chunk_overflow"

    owner_id: Mapped[int] = _child_of("chunks.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class AggregateOverflow(Base):
    """A further piece of an aggregate's cells, where they are too long for one value."""

    __tablename__ = "aggregate_overflow"

    owner_id: Mapped[int] = _child_of("aggregate_cells.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class VersionOverflow(Base):
    """A further piece of a version's model file, where that is too long for one value."""

    __tablename__ = "version_overflow"

    owner_id: Mapped[uuid.UUID] = _child_of("versions.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


def under_way(model: Model) -> sa.ColumnElement[bool]:
    """Return the condition for its versions whose fit has not ended."""
    return sa.and_(Version.model_id == model.id, Version.status.in_(UNFINISHED))


class VersionBag(Base):
    """A bag as it was when the version was requested. It outlives the bag."""

    __tablename__ = "version_bags"

    version_id: Mapped[uuid.UUID] = _child_of("versions.id", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    proportions: Mapped[dict[str, float | list[float]] | None] = mapped_column(Json)
    counts: Mapped[dict[str, float] | None] = mapped_column(Json)
    role: Mapped[Role] = mapped_column(server_default="train")
    bag_id: Mapped[int] = mapped_column(default=0)  # 0 for a version that was imported
    since: Mapped[int] = mapped_column(default=0)


class VersionAggregate(Base):
    """An aggregate that the version was requested with. It outlives the aggregate."""

    __tablename__ = "version_aggregates"

    version_id: Mapped[uuid.UUID] = _child_of("versions.id", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    cells_id: Mapped[int] = mapped_column(default=0)  # 0 for a version that was imported


class DriftWindow(Base):
    """The version's recent traffic, as sums over at least a hundred rows each."""

    __tablename__ = "drift_windows"

    version_id: Mapped[uuid.UUID] = _child_of("versions.id", primary_key=True)
    summaries: Mapped[bytes] = mapped_column(deferred=True)
    report: Mapped[dict[str, Any]] = mapped_column(Json)  # kept, so that readers load no model
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]


class IdempotencyRecord(Base):
    """The reply to a request that carried an Idempotency-Key."""

    __tablename__ = "receipts"

    model_id: Mapped[int] = _child_of("models.id", primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    reply: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[datetime] = mapped_column(default=now)


class StoredKey(Base):
    """A revoked key stays, so that a service which has had keys never opens again."""

    __tablename__ = "meanmap_keys"  # a database that is shared may well have a table `keys`

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[bytes]
    role: Mapped[KeyRole]
    models: Mapped[list[str]] = mapped_column(Json)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]  # by the database's clock, since the workers' may disagree
