"""Says whether a version's recent traffic is still a mixture of the labels that it learned."""

from typing import cast

from meanmap.app import replies
from meanmap.app.services.backend import Backend
from meanmap.app.services.lookups import get_model, get_ready_version
from meanmap.app.store import drift
from meanmap.app.store.tables import timestamp


def get(backend: Backend, name: str, number: int | None) -> replies.Drift:
    with backend.database.reading() as session:
        version = get_ready_version(session, get_model(session, name), number)
        window = drift.find(session, version)
    reply = replies.Drift(
        model=name,
        version=version.number,
        row_count=0,
        first_at=timestamp(window.first_at) if window else None,
        last_at=timestamp(window.last_at) if window else None,
        proportions=None,
        intervals=None,
        is_mixture=None,
        columns=[],
        warnings=[],
    )
    return cast(replies.Drift, {**reply, **window.report}) if window else reply
