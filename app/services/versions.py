"""Requests fits, and manages the versions that they make."""

from contextlib import suppress
from typing import Literal

from sqlalchemy.orm import Session

from meanmap.app import replies
from meanmap.app.errors import Busy, Conflict, Invalid
from meanmap.app.inputs.names import check_aggregate_name
from meanmap.app.services.backend import Backend
from meanmap.app.services.idempotency import Idempotency
from meanmap.app.services.lookups import get_model, get_ready_version, get_version
from meanmap.app.services.model_cache import Address, LoadedModel
from meanmap.app.services.preflight import preflight, with_declared_kinds
from meanmap.app.store import aggregates, models, runs, versions
from meanmap.app.store.database import OUTAGES
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import UNFINISHED, Model, Version, timestamp
from meanmap.core.features.pretrained import choice
from meanmap.core.model.file.archive import ModelArtifact
from meanmap.core.options import FitOptions


def request_fit(
    backend: Backend,
    name: str,
    given: FitOptions,
    idempotency: Idempotency,
    like: int | Literal["active"] | None = None,
) -> replies.Version:
    """Queue a fit of the bags as they are now. The version `like` has the options not `given`."""

    def enqueue(session: Session, model: Model) -> replies.Version:
        options = given if like is None else _inheriting(session, model, given, like)
        options = with_declared_kinds(options, model)
        checked = preflight(session, model, options, backend.settings)
        for problem in checked.problems:
            raise problem
        if versions.count_by_status(session)["queued"] >= (
            limit := backend.settings.max_queued_fits
        ):
            raise Busy(
                "queue_full", f"{limit} fits are waiting already. Try later, or add a worker."
            )
        version = versions.add(
            session, model, options.model_dump(), checked.labels, checked.columns
        )
        versions.snapshot_bags(session, version, checked.unused)
        aggregates.snapshot(session, version, checked.aggregates)
        backend.queue.add(session, version.id)
        return _reply(session, model, version)

    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        return idempotency.once(session, model, lambda: enqueue(session, model))


def import_artifact(
    backend: Backend, name: str, artifact: ModelArtifact, activate: bool, idempotency: Idempotency
) -> replies.Version:
    """Add a version that was fitted elsewhere."""
    if embedder := artifact.model.encoder.embedder:
        choice.check_usable(embedder, backend.settings.embeddings)
    result = runs.FitResult.of(artifact)  # written anew, so that nothing else in its file is kept
    tables = set(map(check_aggregate_name, artifact.origin.aggregates))

    def add(session: Session, model: Model) -> replies.Version:
        kind = artifact.model.encoder.row_kind
        if (model.columns or model.active_version) and kind != model.row_kind:
            detail = f"This version takes {kind} rows, and the model {model.row_kind} rows."
            raise Invalid("wrong_row_kind", f"{detail} Import it under another name.")
        model.row_kind = kind
        options = artifact.origin.options.model_dump() | {"activate": activate}
        version = versions.add(session, model, options, artifact.model.labels, result.columns)
        versions.name_used(session, version, "bag", artifact.origin.bags)
        versions.name_used(session, version, "aggregate", tables)
        runs.publish(session, model, version, result)
        return _reply(session, model, version)

    with backend.database.writing() as session:
        model = models.lock_or_create(session, name)
        reply = idempotency.once(session, model, lambda: add(session, model))
    backend.cache.refresh(name)
    return reply


def export(backend: Backend, name: str, number: int) -> bytes:
    with backend.database.reading() as session:
        version = get_ready_version(session, get_model(session, name), number)
        return versions.model_file(session, version.id)


def page(
    backend: Backend, name: str, paging: Paging, bag: str | None, aggregate: str | None
) -> replies.Page[replies.Version]:
    with backend.database.reading() as session:
        model = get_model(session, name)
        found = versions.page(session, model, paging, {"bag": bag, "aggregate": aggregate})
        items = [_reply(session, model, version) for version in found.rows]
        return {"items": items, "next_cursor": found.next_cursor}


def with_siblings(backend: Backend, address: Address) -> tuple[LoadedModel, list[int]]:
    """Return the version, and the numbers of its model's ready ones as far as they are known."""
    loaded = backend.cache.find(address) or backend.cache.load(address)
    with suppress(*OUTAGES), backend.database.reading() as session:
        return loaded, versions.ready_numbers(session, get_model(session, address[0]))
    return loaded, [loaded.number]


def has_ended(backend: Backend, name: str, number: int) -> bool:
    with backend.database.reading() as session:
        return get_version(session, get_model(session, name), number).status not in UNFINISHED


def get(backend: Backend, name: str, number: int) -> replies.Version:
    with backend.database.reading() as session:
        model = get_model(session, name)
        reply = _reply(session, model, get_version(session, model, number))
    if reply["active"]:  # whoever has seen that expects their next prediction to come from it
        backend.cache.refresh(name)
    return reply


def cancel(backend: Backend, name: str, number: int) -> replies.Version:
    with backend.database.writing() as session:
        model = get_model(session, name, lock=True)
        if (version := get_version(session, model, number)).status in UNFINISHED:
            runs.finish(session, model, version, "cancelled")
        elif version.status != "cancelled":
            detail = f"Version {number} is {version.status}, so there is nothing to cancel."
            raise Conflict("version_finished", detail)
        return _reply(session, model, version)


def delete(backend: Backend, name: str, number: int) -> None:
    with backend.database.writing() as session:
        if number == (model := get_model(session, name, lock=True)).active_version:
            detail = f"Version {number} is active. Activate another first, or delete the model."
            raise Conflict("version_active", detail)
        versions.delete(session, model, get_version(session, model, number))
    backend.cache.refresh(name)


def activate(backend: Backend, name: str, number: int) -> replies.Version:
    """Make a version active, and keep the fits that are under way from undoing that."""
    with backend.database.writing() as session:
        version = get_ready_version(session, model := get_model(session, name, lock=True), number)
        model.active_version, model.settled_version = number, model.last_version
        reply = _reply(session, model, version)
    backend.cache.refresh(name)
    return reply


def _inheriting(
    session: Session, model: Model, given: FitOptions, like: int | Literal["active"]
) -> FitOptions:
    if like == "active":
        earlier = get_ready_version(session, model, None)
    else:
        earlier = get_version(session, model, like)
    # One version that was fitted for a look must not keep all its successors from going live.
    inherited = {name: value for name, value in earlier.options.items() if name != "activate"}
    return given.model_validate(inherited | given.model_dump(exclude_unset=True))


def _fault(stored: dict[str, str] | None) -> replies.Fault | None:
    return {"code": stored["code"], "detail": stored["detail"]} if stored else None


def _reply(session: Session, model: Model, version: Version) -> replies.Version:
    return {
        "model": model.name,
        "version": version.number,
        "active": version.number == model.active_version,
        "held_back": _fault(version.held_back),
        "bags": versions.names_used(session, version, "bag"),
        "aggregates": versions.names_used(session, version, "aggregate"),
        "status": version.status,
        "progress": version.progress,
        "stage": version.stage,
        "error": _fault(version.error),
        "options": version.options,
        "labels": version.labels,
        "row_kind": version.row_kind,
        "columns": version.columns,
        "report": version.report,
        "created_at": timestamp(version.created_at),
        "started_at": timestamp(version.started_at) if version.started_at else None,
        "finished_at": timestamp(version.finished_at) if version.finished_at else None,
    }
