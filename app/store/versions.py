"""Queries on versions, as clients see them. A worker's side is in `runs`."""

import uuid
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.errors import Conflict, NotFound
from meanmap.app.store import bags, models, runs
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.queue import FitQueue
from meanmap.app.store.tables import UNFINISHED, Model, Version, VersionBag
from meanmap.core.errors import quoted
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
    session: Session, queue: FitQueue, model: Model, options: FitOptions, activate: bool
) -> Version:
    """Queue a fit of the bags as they are now."""
    outlook = bags.outlook(session, model, options)
    for problem in outlook.problems:
        raise problem
    model.last_version += 1
    version = Version(
        model_id=model.id,
        number=model.last_version,
        revision=model.revision,
        options={**options.model_dump(), "activate": activate},
        labels=outlook.labels,
        row_kind=model.row_kind,
        columns=outlook.columns,
    )
    session.add(version)
    session.flush()
    snapshot: list[dict[str, Any]] = [
        {"version_id": version.id, "name": bag.name, "proportions": bag.proportions}
        for bag in outlook.bags
    ]
    session.execute(sa.insert(VersionBag), snapshot)
    queue.add(session, version.id)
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
    runs.drop_unneeded_chunks(session, model)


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


def model_file(session: Session, version_id: uuid.UUID) -> bytes:
    data = session.scalar(sa.select(Version.model_file).where(Version.id == version_id))
    assert data is not None, "a ready version has a model"
    return data


def _of(model: Model) -> sa.Select[Version]:
    return sa.select(Version).where(Version.model_id == model.id)


def _ready(version: Version) -> Version:
    if version.status != "ready":
        detail = f"Version {version.number} is {version.status}. Choose one that is ready."
        raise Conflict("version_not_ready", detail)
    return version
