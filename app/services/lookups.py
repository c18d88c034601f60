"""Finds what a request names, or says that it is not there."""

from sqlalchemy.orm import Session

from meanmap.app.errors import Conflict, NotFound
from meanmap.app.store import aggregates, bags, models, versions
from meanmap.app.store.tables import Bag, Model, StoredAggregate, Version
from meanmap.core.errors import quoted


def get_model(session: Session, name: str, *, lock: bool = False) -> Model:
    """Return the model. With `lock`, other writes to it wait until the session commits."""
    if (model := (models.lock if lock else models.find)(session, name)) is None:
        raise NotFound("model_not_found", f"There is no model {quoted(name)}. Upload a bag first.")
    return model


def get_bag(session: Session, model: Model, name: str) -> Bag:
    if (bag := bags.find(session, model, name)) is None:
        detail = f"Model {quoted(model.name)} has no bag {quoted(name)}."
        raise NotFound("bag_not_found", f"{detail} Check the name, or upload it.")
    return bag


def get_aggregate(session: Session, model: Model, name: str) -> StoredAggregate:
    if (aggregate := aggregates.find(session, model, name)) is None:
        detail = f"Model {quoted(model.name)} has no aggregate {quoted(name)}."
        raise NotFound("aggregate_not_found", f"{detail} Check the name, or upload it.")
    return aggregate


def get_version(session: Session, model: Model, number: int) -> Version:
    if (version := versions.find(session, model, number)) is None:
        raise NotFound("version_not_found", f"Model {quoted(model.name)} has no version {number}.")
    return version


def get_ready_version(session: Session, model: Model, number: int | None) -> Version:
    """Return the version with this number, or else the active one."""
    if (number := number or model.active_version) is None:
        raise Conflict(
            "no_active_version",
            f"Model {quoted(model.name)} has no active version. Fit it and wait until the version "
            "is ready, or activate one that is.",
        )
    if (version := get_version(session, model, number)).status != "ready":
        detail = f"Version {number} is {version.status}. Choose one that is ready."
        raise Conflict("version_not_ready", detail)
    return version
