"""Queries on versions, as clients see them. A worker's side is in `runs`."""

import uuid
from collections.abc import Collection
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.errors import Busy, Conflict, Invalid, NotFound
from meanmap.app.settings import Limits
from meanmap.app.store import bags, blobs, models, rows, runs
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.queue import FitQueue
from meanmap.app.store.tables import UNFINISHED, Model, Status, Version, VersionBag, in_utc
from meanmap.core.errors import quoted
from meanmap.core.fitted.model_format import Saved
from meanmap.core.options import FitOptions


def get(session: Session, model: Model, number: int) -> Version:
    version = session.scalar(_of(model).where(Version.number == number))
    if version is None:
        raise NotFound("version_not_found", f"Model {quoted(model.name)} has no version {number}.")
    return version


def page(session: Session, model: Model, paging: Paging, bag: str | None = None) -> Page[Version]:
    query = _of(model) if bag is None else _of(model).join(VersionBag).where(VersionBag.name == bag)
    return paging.of(session, query, Version.number)


def bag_names(session: Session, version: Version) -> list[str]:
    names = sa.select(VersionBag.name).where(VersionBag.version_id == version.id)
    return sorted(session.scalars(names))


def request(
    session: Session,
    queue: FitQueue,
    model: Model,
    options: FitOptions,
    limits: Limits,
) -> Version:
    """Queue a fit of the bags as they are now."""
    outlook = bags.outlook(session, model, options, limits)
    for problem in outlook.problems:
        raise problem
    if count_by_status(session)["queued"] >= limits.max_queued_fits:
        detail = f"{limits.max_queued_fits} fits are waiting already. Try later, or add a worker."
        raise Busy("queue_full", detail)
    model.last_version += 1
    version = Version(
        model_id=model.id,
        number=model.last_version,
        revision=model.revision,
        options=runs.ACTIVATION | options.model_dump(),
        labels=outlook.labels,
        row_kind=model.row_kind,
        columns=outlook.columns,
    )
    session.add(version)
    session.flush()
    snapshot: list[dict[str, Any]] = [
        {
            "version_id": version.id,
            "name": bag.name,
            "proportions": bag.proportions,
            "bag_id": bag.id,
            "since": bag.since,
        }
        for bag in outlook.bags
    ]
    session.execute(sa.insert(VersionBag).execution_options(render_nulls=True), snapshot)
    queue.add(session, version.id)
    return version


def add_ready(session: Session, model: Model, saved: Saved, file: bytes, activate: bool) -> Version:
    """A version that was fitted elsewhere."""
    kind = saved.model.encoder.row_kind
    if (model.columns or model.active_version) and kind != model.row_kind:
        detail = f"This version takes {kind} rows, and the model {model.row_kind} rows."
        raise Invalid("wrong_row_kind", f"{detail} Import it under another name.")
    model.row_kind = kind
    model.last_version += 1
    version = Version(
        model_id=model.id,
        number=model.last_version,
        revision=model.revision,
        options={**saved.origin.options.model_dump(), **runs.ACTIVATION, "activate": activate},
        labels=saved.model.labels,
        row_kind=kind,
    )
    runs.publish(session, model, version, runs.Fitted(file, saved.origin.report))
    session.add_all(VersionBag(version_id=version.id, name=name) for name in saved.origin.bags)
    return version


def cancel(session: Session, model: Model, number: int) -> Version:
    version = get(session, model, number)
    if version.status in UNFINISHED:
        runs.finish(session, model, version, "cancelled")
    elif version.status != "cancelled":
        detail = f"Version {number} is {version.status}, so there is nothing to cancel."
        raise Conflict("version_finished", detail)
    return version


def delete(session: Session, model: Model, number: int) -> None:
    if number == model.active_version:
        detail = f"Version {number} is active. Activate another first, or delete the model."
        raise Conflict("version_active", detail)
    session.delete(get(session, model, number))
    rows.sweep(session, model)


def prune(session: Session, model: Model, keep: int) -> list[int]:
    """Delete what has ended, but for the active version and the newest `keep` that are ready."""
    newest = _of(model).with_only_columns(Version.number).order_by(Version.number.desc())
    kept = session.scalars(newest.where(Version.status == "ready").limit(keep)).all()
    old = sa.and_(
        Version.status.not_in(UNFINISHED), Version.number.not_in([*kept, model.active_version or 0])
    )
    doomed = sa.delete(Version).where(Version.model_id == model.id, old)
    return sorted(session.scalars(doomed.returning(Version.number)))


def activate(session: Session, model: Model, number: int) -> Version:
    """Also keeps the fits that are under way from undoing this choice."""
    version = _ready(get(session, model, number))
    model.active_version, model.settled_version = number, model.last_version
    return version


def resolve(session: Session, model_name: str, number: int | None) -> tuple[uuid.UUID, int]:
    """The id and number of a ready version: the one asked for, or else the active one."""
    model = models.get(session, model_name)
    if (number := number or model.active_version) is None:
        raise Conflict(
            "no_active_version",
            f"Model {quoted(model_name)} has no active version. Fit it and wait until the version "
            "is ready, or activate one that is.",
        )
    return _ready(get(session, model, number)).id, number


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
    """For each model, when the fit of its newest ready version began and ended."""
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


def _ready(version: Version) -> Version:
    if version.status != "ready":
        detail = f"Version {version.number} is {version.status}. Choose one that is ready."
        raise Conflict("version_not_ready", detail)
    return version
