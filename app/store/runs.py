"""A fit's life in the database, from `queued` to its end.

A job may be delivered twice, and a worker given up for dead may return. So each attempt is a run
with an id of its own, and only the version's latest run can write to it.
"""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app import logs
from meanmap.app.replies import Status
from meanmap.app.store import aggregates, blobs, embeddings, rows
from meanmap.app.store.tables import (
    UNFINISHED,
    Model,
    Version,
    VersionAggregate,
    VersionBag,
    now,
    under_way,
)
from meanmap.core.errors import listed, quoted
from meanmap.core.model.file import archive

MAX_LOST_RUNS = 3  # a fit that takes its worker's machine down must not take them all
MAX_PRIOR_CHANGE = 0.25  # in any label's share, that a strict fit accepts
ACTIVATION = {"activate": True, "strict": False}  # the options that the estimator does not have

Source = Literal["bag", "aggregate"]  # what a version learns from
SOURCES: dict[Source, type[VersionBag | VersionAggregate]] = {
    "bag": VersionBag,
    "aggregate": VersionAggregate,
}


@dataclass(frozen=True)
class Run:
    version_id: uuid.UUID
    id: uuid.UUID


@dataclass(frozen=True)
class Failure:
    code: str
    detail: str


@dataclass(frozen=True)
class Comparison:
    """How a new version did on the checks, beside the one that was active."""

    active_id: uuid.UUID | None
    objection: Failure | None = None


@dataclass(frozen=True)
class FitResult:
    model_file: bytes
    report: dict[str, Any]
    columns: dict[str, str]
    comparison: Comparison | None = None  # for a strict fit that has checks

    @classmethod
    def of(cls, artifact: archive.ModelArtifact, comparison: Comparison | None = None) -> Self:
        columns: dict[str, str] = {**artifact.model.encoder.kinds}
        return cls(archive.dump(artifact), artifact.origin.report, columns, comparison)


def unfinished(session: Session) -> list[uuid.UUID]:
    query = sa.select(Version.id).where(Version.status.in_(UNFINISHED))
    return list(session.scalars(query.order_by(Version.created_at)))


def begin(session: Session, run: Run) -> bool:
    """Make this the version's run. Return False if there is nothing left to do."""
    if not (found := _locked(session, run.version_id, Version.status.in_(UNFINISHED))):
        return False
    model, version = found
    version.lost_runs += version.status == "running" and version.run_id != run.id
    if version.lost_runs >= MAX_LOST_RUNS:
        detail = f"{MAX_LOST_RUNS} workers died during this fit. See their logs and their memory."
        finish(session, model, version, "failed", Failure("worker_lost", detail))
        return False
    version.status, version.run_id, version.started_at = "running", run.id, now()
    version.progress, version.stage = 0.0, "reading the bags"
    return True


def address(session: Session, version_id: uuid.UUID) -> dict[str, Any]:
    """Return the `model` and the `version` by which the log names a fit."""
    query = sa.select(Model.name.label("model"), Version.number.label("version")).join(Version)
    return dict(session.execute(query.where(Version.id == version_id)).mappings().one())


def is_wanted(session: Session, run: Run) -> bool:
    return session.scalar(sa.select(Version.id).where(_is(run))) is not None


def version_of(session: Session, run: Run) -> Version | None:
    return session.scalar(sa.select(Version).where(_is(run)))


def note_progress(session: Session, run: Run, progress: float, stage: str) -> None:
    session.execute(sa.update(Version).where(_is(run)).values(progress=progress, stage=stage))


def keep_embeddings(session: Session, run: Run, entries: Sequence[embeddings.Entry]) -> None:
    """Store the vectors if the run goes on, since only then are their rows sure to be there."""
    if _locked(session, run.version_id, _is(run)):
        embeddings.add(session, entries)


def end(session: Session, run: Run, outcome: FitResult | Failure) -> None:
    if not (found := _locked(session, run.version_id, _is(run))):
        return
    model, version = found
    if isinstance(outcome, Failure):
        finish(session, model, version, "failed", outcome)
    else:
        publish(session, model, version, outcome)


def publish(session: Session, model: Model, version: Version, fitted: FitResult) -> None:
    version.report, version.progress = fitted.report, 1
    version.columns = fitted.columns  # only the rows themselves show what is text
    blobs.MODEL_FILE.write(session, version.id, fitted.model_file)
    finish(session, model, version, "ready")
    if version.options["strict"] and (objection := _objection(session, model, fitted)):
        version.held_back = asdict(objection)
    elif version.options["activate"] and version.number > model.settled_version:
        model.active_version = model.settled_version = version.number


def give_back(session: Session, run: Run) -> None:
    """Let the fit wait for another worker, since this one is asked to stop."""
    queued = {"status": "queued", "stage": "queued", "progress": 0.0, "started_at": None}
    session.execute(sa.update(Version).where(_is(run)).values(queued))


def cancel_users_of(session: Session, model: Model, kind: Source, name: str) -> None:
    detail = f"{kind.capitalize()} {quoted(name)} was deleted before the fit ended."
    for version in session.scalars(
        sa.select(Version).where(under_way(model), uses(kind, name))
    ).all():
        finish(session, model, version, "cancelled", Failure(f"{kind}_deleted", detail))


def uses(kind: Source, name: str) -> sa.ColumnElement[bool]:
    """Return the condition for the versions that were requested with this bag or aggregate."""
    used = SOURCES[kind]
    return sa.exists().where(used.version_id == Version.id, used.name == name)


def sweep(session: Session, model: Model) -> None:
    """Erase what only a fit that has now ended was waiting for."""
    rows.sweep(session, model)
    aggregates.sweep(session, model)


def finish(
    session: Session, model: Model, version: Version, status: Status, why: Failure | None = None
) -> None:
    version.status, version.finished_at = status, now()
    version.stage = "done" if status == "ready" else status
    version.error = None if why is None else {"code": why.code, "detail": why.detail}
    sweep(session, model)
    if version.run_id or status != "ready":  # else it was imported
        sa.event.listen(session, "after_commit", lambda _: _log_end(model, version), once=True)


def _log_end(model: Model, version: Version) -> None:
    reason = version.error or version.held_back
    logs.audit(
        "Fit ended",
        model=model.name,
        version=version.number,
        outcome=version.status,
        code=reason and reason["code"],
        active=model.active_version == version.number,
    )


def _objection(session: Session, model: Model, fitted: FitResult) -> Failure | None:
    """Return why a strict fit's version must not take the active one's place, if it must not."""
    is_active = sa.and_(Version.model_id == model.id, Version.number == model.active_version)
    found = session.execute(sa.select(Version.id, Version.report).where(is_active)).first()
    active_id, report = found or (None, None)
    if fitted.comparison and fitted.comparison.active_id != active_id:
        detail = "Another version became active after the comparison on the checks. Fit again."
        return Failure("not_compared", detail)
    if fitted.comparison and fitted.comparison.objection:
        return fitted.comparison.objection
    # Making a version active accepts its warnings.
    accepted = {warning["code"] for warning in report["warnings"]} if report else set()
    if new := sorted({warning["code"] for warning in fitted.report["warnings"]} - accepted):
        detail = f"It has the warning {listed(new)}, which no active version has."
        return Failure("new_warning", detail)
    return _prior_change(report["prior"], fitted.report["prior"]) if report else None


def _prior_change(old: dict[str, float], new: dict[str, float]) -> Failure | None:
    """Even without checks, this shows a wrong file in a pure bag, which turns the labels round."""
    label = max(new, key=lambda label: new[label] - old.get(label, 0))
    if new[label] - old.get(label, 0) <= MAX_PRIOR_CHANGE:
        return None
    detail = (
        f"It takes {new[label]:.0%} of rows to be {quoted(label)}, and the active version takes "
        f"{old.get(label, 0):.0%}. Look for a wrong file or wrong proportions in the bags."
    )
    return Failure("prior_changed", detail)


def _locked(
    session: Session, version_id: uuid.UUID, condition: sa.ColumnElement[bool]
) -> tuple[Model, Version] | None:
    """Return the version and its model, if the condition holds once the model is locked."""
    owner = sa.select(Version.model_id).where(Version.id == version_id).scalar_subquery()
    model = session.scalar(sa.select(Model).where(Model.id == owner).with_for_update())
    version = session.scalar(sa.select(Version).where(Version.id == version_id, condition))
    return (model, version) if model and version else None


def _is(run: Run) -> sa.ColumnElement[bool]:
    return sa.and_(
        Version.id == run.version_id, Version.run_id == run.id, Version.status == "running"
    )
