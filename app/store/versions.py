"""Queries on versions, as clients see them. A worker's side is in `runs`."""

import uuid
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.replies import Status
from meanmap.app.store import blobs, runs
from meanmap.app.store.bags import with_statements
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import UNFINISHED, Bag, Model, Version, VersionBag, in_utc


def find(session: Session, model: Model, number: int) -> Version | None:
    return session.scalar(_of(model).where(Version.number == number))


def active(session: Session, model_id: int) -> Version | None:
    query = sa.select(Version).join(Model).where(Version.number == Model.active_version)
    return session.scalar(query.where(Model.id == model_id))


def page(
    session: Session, model: Model, paging: Paging, using: Mapping[runs.Source, str | None]
) -> Page[Version]:
    conditions = [runs.uses(kind, name) for kind, name in using.items() if name is not None]
    return paging.of(session, _of(model).where(*conditions), Version.number)


def ready_numbers(session: Session, model: Model) -> list[int]:
    query = _of(model).with_only_columns(Version.number).where(Version.status == "ready")
    return sorted(session.scalars(query))


def names_used(session: Session, version: Version, kind: runs.Source) -> list[str]:
    used = runs.SOURCES[kind]
    return sorted(session.scalars(sa.select(used.name).where(used.version_id == version.id)))


def add(
    session: Session,
    model: Model,
    options: dict[str, Any],
    labels: list[str],
    kinds: Mapping[str, str],
) -> Version:
    """Return a new, queued version of the model as it is now."""
    model.last_version += 1
    version = Version(
        model_id=model.id,
        number=model.last_version,
        revision=model.revision,
        options=runs.ACTIVATION | options,
        labels=labels,
        row_kind=model.row_kind,
        columns=kinds,
    )
    session.add(version)
    session.flush()
    return version


def snapshot_bags(session: Session, version: Version, unused: Collection[str]) -> None:
    """Record the bags that a fit is to use, which are all of its model's but those named."""
    copied = "name", "since", "proportions", "counts", "role"
    values = sa.literal(version.id, sa.Uuid), Bag.id, *(getattr(Bag, name) for name in copied)
    found = sa.select(*values).where(Bag.model_id == version.model_id)
    session.execute(sa.insert(VersionBag).from_select(["version_id", "bag_id", *copied], found))
    if unused:
        is_named = VersionBag.version_id == version.id, VersionBag.name == sa.bindparam("unused")
        names = [{"unused": name} for name in unused]
        session.connection().execute(sa.delete(VersionBag).where(*is_named), names)


def name_used(session: Session, version: Version, kind: runs.Source, names: Iterable[str]) -> None:
    """Record the bags or the aggregates of a version that was fitted elsewhere."""
    session.add_all(runs.SOURCES[kind](version_id=version.id, name=name) for name in names)


class SnapshotBag(NamedTuple):
    name: str
    bag_id: int
    since: int
    role: str
    proportions: Any
    counts: Any


def bag_snapshot(session: Session, version: Version) -> list[SnapshotBag]:
    """Return the bags as they were when the fit was requested, sorted by name."""
    query = sa.select(VersionBag.name, VersionBag.bag_id, VersionBag.since)
    found = with_statements(session, query.where(VersionBag.version_id == version.id), VersionBag)
    return sorted(map(SnapshotBag._make, found))


def delete(session: Session, model: Model, version: Version) -> None:
    session.delete(version)
    runs.sweep(session, model)


def prune(session: Session, model: Model, keep: int) -> list[int]:
    """Delete what has ended, but for the active version and the newest `keep` that are ready."""
    newest = _of(model).with_only_columns(Version.number).order_by(Version.number.desc())
    kept = session.scalars(newest.where(Version.status == "ready").limit(keep)).all()
    old = sa.and_(
        Version.status.not_in(UNFINISHED), Version.number.not_in([*kept, model.active_version or 0])
    )
    doomed = sa.delete(Version).where(Version.model_id == model.id, old)
    return sorted(session.scalars(doomed.returning(Version.number)))


def active_ids(session: Session, model_names: Collection[str]) -> dict[str, uuid.UUID]:
    query = (
        sa.select(Model.name, Version.id)
        .join(Version)
        .where(Version.number == Model.active_version)
    )
    return (
        dict(session.execute(query.where(Model.name.in_(model_names))).all()) if model_names else {}
    )


def count_by_status(session: Session) -> dict[str, int]:
    counts = session.execute(sa.select(Version.status, sa.func.count()).group_by(Version.status))
    return dict.fromkeys(get_args(Status), 0) | dict(counts.all())


def latest_fits(session: Session) -> list[tuple[str, datetime, datetime]]:
    """Return, for each model, when the fit of its newest ready version began and ended."""
    query = sa.select(Model.name, Version.started_at, Version.finished_at).join(Version)
    found = session.execute(query.where(Version.status == "ready").order_by(Version.number))
    return list(
        {
            name: (name, in_utc(began), in_utc(ended))
            for name, began, ended in found
            if began and ended
        }.values()
    )


def model_file(session: Session, version_id: uuid.UUID) -> bytes:
    return blobs.MODEL_FILE.read(session, version_id)


def _of(model: Model) -> sa.Select[Version]:
    return sa.select(Version).where(Version.model_id == model.id)
